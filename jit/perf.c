#include "jit/perf.h"

#include <fcntl.h>
#include <inttypes.h>
#include <llvm-c/Core.h>
#include <llvm-c/Object.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t size_in_binary(LLVMBinaryRef binary, const char *name) {
    uint64_t size = 0;
    LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(binary);
    for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol))
        if (!strcmp(LLVMGetSymbolName(symbol), name))
            size = LLVMGetSymbolSize(symbol);
    LLVMDisposeSymbolIterator(symbol);
    return size;
}

static uint64_t function_size(ObjectCode object, const char *name) {
    char *message = NULL;
    LLVMMemoryBufferRef bytes = LLVMCreateMemoryBufferWithMemoryRange(object.bytes, object.size, "", false);
    LLVMBinaryRef binary = LLVMCreateBinary(bytes, NULL, &message);
    uint64_t size = binary ? size_in_binary(binary, name) : 0;
    LLVMDisposeMessage(message);
    LLVMDisposeBinary(binary);
    LLVMDisposeMemoryBuffer(bytes);
    return size;
}

// The path is perf's choice. Anyone may have put something there, so no link is followed.
void tell_perf(ObjectCode object, const char *name, uint64_t address) {
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    int map = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (map < 0)
        return;
    dprintf(map, "%" PRIx64 " %" PRIx64 " %s\n", address, function_size(object, name), name);
    close(map);
}
