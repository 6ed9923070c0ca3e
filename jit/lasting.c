// LLVM's globals last as long as the process. Destroying them in exit() would crash a thread that is still compiling,
// or a handler of the host's that uses the library. So the link wraps the function that registers their destructors.
// This reaches only an LLVM that is linked statically.

int __wrap___cxa_atexit(void (*destructor)(void *), void *object, void *library);

int __wrap___cxa_atexit(void (*destructor)(void *), void *object, void *library) {
    (void)destructor, (void)object, (void)library;
    return 0;
}
