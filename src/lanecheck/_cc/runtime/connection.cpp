// Starts the device process at the first call that needs it, and talks to it over a socket.
// A message is a line of words, whose last is the size of the data that follows it.
// A notice begins with "!" and has no reply, so it waits to be sent with the next request.
#include "runtime.h"

#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace lanecheck_runtime {
namespace {

constexpr int FAULT = 1, OUR_FAILURE = 3; // exit statuses
constexpr size_t MOST_UNSENT_BYTES = 1 << 16;

struct Connection {
    int socket = -1;
    FILE *replies = nullptr;
    pid_t owner = 0, device_process = 0;
    bool has_ended = false;
    std::atomic<int> status{0}; // what the program is to exit with in place of 0
} connection;

[[noreturn]] void give_up(const std::string &why) {
    fprintf(stderr, "lanecheck: %s. This says nothing about the program.\n", why.c_str());
    fflush(nullptr);
    _exit(OUR_FAILURE);
}

void require(bool has_worked, const char *what) {
    if (!has_worked)
        give_up(std::string("cannot ") + what + ": " + strerror(errno));
}

std::string device_program() {
    if (const char *chosen = getenv("LANECHECK_DEVICE_PROGRAM"))
        return chosen;
    Dl_info library;
    dladdr(&connection, &library);
    std::string path = library.dli_fname;
    return path.substr(0, path.rfind('/')) + "/../bin/lanecheck-device";
}

// Host code cannot touch the arena, but for the pinned and managed memory that is opened later.
int map_arena() {
    int file = memfd_create("lanecheck", MFD_CLOEXEC);
    require(file >= 0 && ftruncate(file, ARENA_BYTES) == 0, "make the GPU's memory");
    void *begin = reinterpret_cast<void *>(ARENA_BEGIN);
    int flags = MAP_SHARED | MAP_FIXED_NOREPLACE | MAP_NORESERVE;
    require(mmap(begin, ARENA_BYTES, PROT_NONE, flags, file, 0) == begin, "map the GPU's memory");
    madvise(begin, ARENA_BYTES, MADV_DONTDUMP);
    return file;
}

void start() {
    int arena = map_arena(), ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "make a socket");
    std::string words[] = {device_program(), std::to_string(ends[1]), std::to_string(arena)};
    char *arguments[] = {words[0].data(), words[1].data(), words[2].data(), nullptr};

    posix_spawn_file_actions_t inherited;
    posix_spawn_file_actions_init(&inherited);
    posix_spawn_file_actions_adddup2(&inherited, ends[1], ends[1]);
    posix_spawn_file_actions_adddup2(&inherited, arena, arena);
    errno = posix_spawn(&connection.device_process, arguments[0], &inherited, nullptr, arguments,
                        environ);
    require(errno == 0, ("start " + words[0]).c_str());
    posix_spawn_file_actions_destroy(&inherited);
    close(ends[1]);
    close(arena);
    connection.socket = ends[0];
    connection.replies = fdopen(ends[0], "r");
    connection.owner = getpid();
}

void send_all(const std::string &bytes) {
    for (size_t done = 0; done < bytes.size();) {
        ssize_t sent =
            send(connection.socket, bytes.data() + done, bytes.size() - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            give_up("the device process has ended");
        done += sent < 0 ? 0 : sent;
    }
}

void receive_all(char *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        clearerr(connection.replies);
        done += fread(bytes + done, 1, count - done, connection.replies);
        if (done < count && (feof(connection.replies) || errno != EINTR))
            give_up("the device process has ended");
    }
}

struct Notices {
    std::string unsent;
};

std::string first_line(const char *name, const std::vector<uint64_t> &numbers, size_t data_bytes) {
    std::string line = name;
    for (uint64_t number : numbers)
        line += " " + std::to_string(number);
    return line + " " + std::to_string(data_bytes) + "\n";
}

Reply receive() {
    // A read that blocks is also woken, in vain, when the other end takes what we have sent.
    pollfd reply_comes{connection.socket, POLLIN};
    poll(&reply_comes, 1, -1);
    std::string line;
    for (char character = 0; character != '\n'; line += character)
        receive_all(&character, 1);
    int error, status, have_guards_changed;
    uint64_t value, bytes;
    if (sscanf(line.c_str(), "%d %" SCNu64 " %d %d %" SCNu64, &error, &value, &status,
               &have_guards_changed, &bytes) != 5)
        give_up("the device process answered " + line);
    connection.status = status;
    Reply reply{Error(error), value, std::string(bytes, '\0')};
    receive_all(reply.data.data(), bytes);
    if (have_guards_changed)
        set_guards(ask("guards").data);
    return reply;
}

// A program that has ignored a fault must not end as a success. A forked child keeps its own
// status. This takes no lock, so it is safe in a signal handler and beside a thread that waits.
int exit_status(int own) {
    bool would_succeed = uint8_t(own) == 0 && connection.owner == getpid();
    if (!would_succeed)
        return own;
    return has_unseen_refusal ? FAULT : connection.status.load();
}

void finish(int own_status, void *) {
    if (connection.owner != getpid())
        return;
    std::lock_guard lock(lasting<std::recursive_mutex>());
    if (has_unseen_refusal)
        ask("ignore_refusal");
    lift_guards();
    connection.has_ended = true;
    shutdown(connection.socket, SHUT_RDWR);
    waitpid(connection.device_process, nullptr, 0);
    if (uint8_t(exit_status(own_status)) != uint8_t(own_status)) {
        fflush(nullptr);
        _exit(own_status);
    }
}

// The C library tells the handlers of quick_exit no status, so ours notes it on the way.
void (*libc_quick_exit)(int);
int quick_exit_status = -1;

void finish_quickly() {
    if (quick_exit_status == 0)
        _exit(0);
}

// These are the first handlers to be registered, and so the last to run.
__attribute__((constructor)) void finish_at_exit() {
    on_exit(finish, nullptr);
    at_quick_exit(finish_quickly);
    libc_quick_exit = reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "quick_exit"));
}

} // namespace

Reply ask(const char *request, const std::vector<uint64_t> &numbers, const std::string &data) {
    std::lock_guard lock(lasting<std::recursive_mutex>());
    if (connection.has_ended)
        return {BY_VENDOR(hipErrorDeinitialized, cudaErrorCudartUnloading)};
    if (!connection.owner)
        start();
    if (connection.owner != getpid()) // a GPU does not survive a fork either
        return {GPU(ErrorInitializationError)};
    std::string line = std::exchange(lasting<Notices>().unsent, {});
    line += first_line(request, numbers, data.size());
    // Each send wakes the other process, which costs more than copying a little data.
    bool is_short = data.size() <= 4096;
    send_all(is_short ? line + data : line);
    if (!is_short)
        send_all(data);
    return receive();
}

void tell(const char *notice, const std::vector<uint64_t> &numbers, const std::string &data) {
    std::lock_guard lock(lasting<std::recursive_mutex>());
    std::string &unsent = lasting<Notices>().unsent;
    unsent += "!" + first_line(notice, numbers, data.size()) + data;
    if (unsent.size() > MOST_UNSENT_BYTES)
        ask("catch_up");
}

} // namespace lanecheck_runtime

// By this, the virtual GPU tells an extension that uses this runtime from a prebuilt one.
extern "C" void lanecheck_serves_this_runtime() {}

// These take the place of the C library's, which would end the program without a call of finish.
extern "C" void _exit(int status) {
    syscall(SYS_exit_group, exit_status(status));
    __builtin_unreachable();
}

extern "C" void _Exit(int status) noexcept { _exit(status); }

extern "C" void quick_exit(int status) noexcept {
    quick_exit_status = uint8_t(status);
    libc_quick_exit(status);
    __builtin_unreachable();
}
