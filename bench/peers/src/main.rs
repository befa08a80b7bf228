//! `bench-peers echo PORT` is an agent on the official Rust server. `bench-peers fleet PORT` is many scripted agents.

mod cards;
mod echo;
mod fleet;

use std::net::Ipv4Addr;

use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpSocket;

async fn serve(address: Ipv4Addr, port: u16, router: Router) -> std::io::Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((address, port).into())?;
    axum::serve(socket.listen(4096)?.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, role, port] = &arguments[..] else { return Err("usage: bench-peers echo|fleet PORT".into()) };
    let port = port.parse()?;
    let router = if role == "echo" { echo::router() } else { fleet::router(port) };
    if role != "echo" {
        (0..fleet::HOSTS).for_each(|agent| drop(tokio::spawn(serve(fleet::host(agent), port, router.clone()))));
    }
    Ok(serve(Ipv4Addr::LOCALHOST, port, router).await?)
}
