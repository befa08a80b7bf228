// Preloaded into the server, this makes it see Landlock's version as ABI. SELF is this library's path.
// The kernel enforces only the rights that it is asked to, so the gaps of that version are really open.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>

long syscall(long number, ...) {
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) arguments[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_landlock_create_ruleset && (int)arguments[2] == 1) return ABI;
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}

// The server starts the sandbox's helpers with an empty environment.
int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const env[]) {
    char *const preload[] = {"LD_PRELOAD=" SELF, NULL};
    __typeof__(posix_spawnp) *real = dlsym(RTLD_NEXT, "posix_spawnp");
    return real(pid, file, actions, attributes, argv, strcmp(file, "/proc/self/exe") ? env : preload);
}
