/* Device memory for the examples, on any platform. In your own program these are hipMalloc and
 * hipMemcpy, or CUDA's. A failure prints its reason and ends the program. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void* tile_example_allocate(size_t bytes);
void tile_example_release(void* memory);
/* Both wait for the stream. */
void tile_example_upload(void* device, const void* host, size_t bytes);
void tile_example_download(void* host, const void* device, size_t bytes);
void* tile_example_stream(void);

#ifdef __cplusplus
}
#endif
