#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    oacp_sandbox::take_over().unwrap_or_else(oacp::main)
}
