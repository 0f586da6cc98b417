/* Device memory for the examples, on any platform. In your own program these are hipMalloc and
 * hipMemcpy, or CUDA's. A failure prints its reason and ends the program. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void* device_allocate(size_t bytes);
void device_release(void* memory);
/* Both wait for the stream. */
void device_upload(void* device, const void* host, size_t bytes);
void device_download(void* host, const void* device, size_t bytes);
void* device_stream(void);

#ifdef __cplusplus
}
#endif
