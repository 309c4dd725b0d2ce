#pragma once

#include <stddef.h>
#include <stdint.h>

/* The CRC-32 of zlib. */
uint32_t crc32_of(const void *bytes, size_t size);
