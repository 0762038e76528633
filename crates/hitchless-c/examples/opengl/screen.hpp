// An off-screen window on EGL, and pictures of it.
#pragma once

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#include <fstream>
#include <glm/glm.hpp>
#include <mutex>
#include <stdexcept>
#include <vector>

constexpr int SIDE = 400;

// A context that shares the game's objects. Workers take turns with it to allocate large textures, which is
// one slow call that cannot be cut.
struct SpareContext {
    EGLDisplay display;
    EGLContext context;
    std::mutex turn;
};

// Makes the game's context current. Both last as long as the process.
inline SpareContext make_contexts() {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
    const EGLint wanted[] = {EGL_SURFACE_TYPE,
                             EGL_PBUFFER_BIT,
                             EGL_RENDERABLE_TYPE,
                             EGL_OPENGL_ES3_BIT,
                             EGL_RED_SIZE,
                             8,
                             EGL_DEPTH_SIZE,
                             24,
                             EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE};
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    eglInitialize(display, nullptr, nullptr);
    eglChooseConfig(display, wanted, &config, 1, &count);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    EGLContext context = eglCreateContext(display, config, nullptr, version);
    if (!eglMakeCurrent(display, surface, surface, context))
        throw std::runtime_error("EGL has no OpenGL ES 3 context");
    return {display, eglCreateContext(display, config, context, version), {}};
}

inline void fill(int x, int y, int width, int height, glm::vec3 color) {
    glEnable(GL_SCISSOR_TEST);
    glScissor(x, y, width, height);
    glClearColor(color.r, color.g, color.b, 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    glDisable(GL_SCISSOR_TEST);
}

// As RGBA, from the bottom row up.
inline std::vector<uint8_t> read_pixels(uint32_t width = SIDE, uint32_t height = SIDE) {
    std::vector<uint8_t> pixels(size_t{4} * width * height);
    glReadPixels(0, 0, GLsizei(width), GLsizei(height), GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
    return pixels;
}

inline void save(const std::string& path) {
    const auto pixels = read_pixels();
    std::ofstream file(path, std::ios::binary);
    file << "P6 " << SIDE << ' ' << SIDE << " 255\n";
    for (size_t y = SIDE; y-- > 0;) {
        for (size_t x = 0; x < SIDE; x++)
            file.write(reinterpret_cast<const char*>(&pixels[4 * (y * SIDE + x)]), 3);
    }
    if (!file.flush()) throw std::runtime_error(path + ": it cannot be written");
}
