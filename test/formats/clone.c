// Clones a Node process as a VM snapshot does: with the same memory, and the same process ID, so that OpenSSL sees no
// fork. Preload it, and load it as an addon to fork. The original waits for its clones, and exits.
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// Declared here, so that Node's headers are not needed.
int napi_create_int32(void *env, int value, void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);

static pid_t original;

pid_t getpid(void) {
  return original ? original : syscall(SYS_getpid);
}

// V8 asks that its heap be left out of a fork.
int madvise(void *start, size_t length, int advice) {
  return advice == MADV_DONTFORK || advice == MADV_WIPEONFORK ? 0 : syscall(SYS_madvise, start, length, advice);
}

static void set(void *env, void *exports, const char *name, int number) {
  void *value;
  napi_create_int32(env, number, &value);
  napi_set_named_property(env, exports, name, value);
}

void *napi_register_module_v1(void *env, void *exports) {
  original = getpid();
  for (int clone = 0; clone < CLONES; clone++) {
    // Not fork(), whose handlers tell libraries of it.
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
      alarm(60);
      set(env, exports, "clone", clone);
      set(env, exports, "pid", syscall(SYS_getpid));
      return exports;
    }
  }
  while (wait(NULL) > 0) {}
  _exit(0);
}
