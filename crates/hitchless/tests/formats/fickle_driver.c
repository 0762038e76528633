// A libvulkan.so.1 that stands before the one at $REAL_VULKAN. While the current folder has a file named
// "device-is-lost", it answers as a driver does after a reset of the GPU. With a file named "pipelines-fail",
// the loss shows first when a pipeline is made.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEVICE_LOST = -4 };
typedef void (*Function)(void);
typedef Function (*Lookup)(void*, const char*);
typedef int (*Submit)(void*, uint32_t, void*, void*);
typedef int (*Wait)(void*, void*, uint64_t);
typedef int (*Counter)(void*, void*, void*);

static Lookup real_instance_lookup, real_device_lookup;
static Submit real_submit;
static Wait real_wait;
static Counter real_counter;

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

static int fail(void) { return DEVICE_LOST; }

static Function device_lookup(void* device, const char* name) {
    Function found = real_device_lookup(device, name);
    if (!found) return NULL;
    if (strcmp(name, "vkCreateGraphicsPipelines") == 0 && access("pipelines-fail", F_OK) == 0) {
        return (Function)fail;
    }
    if (strcmp(name, "vkQueueSubmit") == 0) {
        real_submit = (Submit)found;
        return (Function)submit;
    }
    if (strcmp(name, "vkWaitSemaphores") == 0) {
        real_wait = (Wait)found;
        return (Function)wait_for;
    }
    if (strcmp(name, "vkGetSemaphoreCounterValue") == 0) {
        real_counter = (Counter)found;
        return (Function)counter;
    }
    return found;
}

Function vkGetInstanceProcAddr(void* instance, const char* name) {
    if (!real_instance_lookup) {
        void* real = dlopen(getenv("REAL_VULKAN"), RTLD_NOW | RTLD_DEEPBIND);
        *(void**)&real_instance_lookup = dlsym(real, "vkGetInstanceProcAddr");
    }
    Function found = real_instance_lookup(instance, name);
    if (strcmp(name, "vkGetDeviceProcAddr") != 0) return found;
    real_device_lookup = (Lookup)found;
    return (Function)device_lookup;
}
