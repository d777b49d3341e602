// Memory that grows as it is needed, and is kept from one launch to the next.
#include "runtime.h"

enum { CACHE_LINE = 64, BLOCK_BYTES = 1 << 20 };

void *allocated(void *block) {
    if (!block)
        stop(OUT_OF_MEMORY, NO_SITE, 0);
    return block;
}

void grow(Buffer *buffer, uint64_t capacity) {
    capacity = greater(capacity, 2 * buffer->capacity);
    buffer->bytes = allocated(realloc(buffer->bytes, capacity));
    buffer->capacity = capacity;
}

void release_buffer(Buffer *buffer) {
    free(buffer->bytes);
    *buffer = (Buffer){0};
}

void *resized(Buffer *buffer, uint64_t bytes) {
    buffer->size = 0;
    return __builtin_align_up(append(buffer, bytes + CACHE_LINE), CACHE_LINE);
}

void *take(Arena *arena, uint64_t bytes) {
    bytes = __builtin_align_up(bytes, CACHE_LINE);
    if (arena->used % BLOCK_BYTES + bytes > BLOCK_BYTES)
        arena->used = __builtin_align_up(arena->used, BLOCK_BYTES);
    uint64_t index = arena->used / BLOCK_BYTES, offset = arena->used % BLOCK_BYTES;
    if (index == arena->blocks.size / sizeof(Buffer))
        *(Buffer *)append(&arena->blocks, sizeof(Buffer)) = (Buffer){0};
    uint8_t *block = resized((Buffer *)arena->blocks.bytes + index, BLOCK_BYTES);
    arena->used += bytes;
    return block + offset;
}

void shrink_arena(Arena *arena, uint64_t kept_bytes) {
    Buffer *blocks = &arena->blocks;
    for (; blocks->size > kept_bytes / BLOCK_BYTES * sizeof(Buffer); blocks->size -= sizeof(Buffer))
        release_buffer((Buffer *)(blocks->bytes + blocks->size) - 1);
}

// The runtime names no version of the C library, so it would get the oldest memcpy, which is slow.
__attribute__((visibility("hidden"))) void *memcpy(void *to, const void *from,
                                                   unsigned long bytes) {
    return __builtin_memmove(to, from, bytes);
}
