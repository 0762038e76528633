// A libvulkan.so.1 that stands before the one at $REAL_VULKAN. While the current folder has a file named
// "device-is-lost", it answers as a driver does after a reset of the GPU.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEVICE_LOST = -4 };
typedef void* (*Lookup)(void*, const char*);

static Lookup real_instance_lookup, real_device_lookup;
static int (*real_submit)(void*, uint32_t, void*, void*);
static int (*real_wait)(void*, void*, uint64_t);
static int (*real_counter)(void*, void*, void*);

static int is_lost(void) { return access("device-is-lost", F_OK) == 0; }

static int submit(void* queue, uint32_t count, void* work, void* fence) {
    return is_lost() ? DEVICE_LOST : real_submit(queue, count, work, fence);
}

static int wait_for(void* device, void* semaphores, uint64_t timeout) {
    return is_lost() ? DEVICE_LOST : real_wait(device, semaphores, timeout);
}

static int counter(void* device, void* semaphore, void* value) {
    return is_lost() ? DEVICE_LOST : real_counter(device, semaphore, value);
}

static void* device_lookup(void* device, const char* name) {
    void* found = real_device_lookup(device, name);
    if (found && strcmp(name, "vkQueueSubmit") == 0) return real_submit = found, submit;
    if (found && strcmp(name, "vkWaitSemaphores") == 0) return real_wait = found, wait_for;
    if (found && strcmp(name, "vkGetSemaphoreCounterValue") == 0) return real_counter = found, counter;
    return found;
}

void* vkGetInstanceProcAddr(void* instance, const char* name) {
    if (!real_instance_lookup) {
        void* real = dlopen(getenv("REAL_VULKAN"), RTLD_NOW | RTLD_DEEPBIND);
        real_instance_lookup = dlsym(real, "vkGetInstanceProcAddr");
    }
    void* found = real_instance_lookup(instance, name);
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) return real_device_lookup = found, device_lookup;
    return found;
}
