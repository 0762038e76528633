// An uploader on OpenGL ES 3, for flat textures. It asks for no block formats, so those arrive unpacked.
#pragma once

#include <EGL/egl.h>
#include <GLES3/gl3.h>

#include <hitchless.hpp>
#include <mutex>

struct Format {
    GLenum stored, channels, type;
};

inline Format format_of(const hl_texture& texture) {
    switch (texture.format) {
        case HL_FORMAT_R8:
            return {GL_R8, GL_RED, GL_UNSIGNED_BYTE};
        case HL_FORMAT_RG8:
            return {GL_RG8, GL_RG, GL_UNSIGNED_BYTE};
        case HL_FORMAT_R16_FLOAT:
            return {GL_R16F, GL_RED, GL_HALF_FLOAT};
        case HL_FORMAT_RGBA16_FLOAT:
            return {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT};
        case HL_FORMAT_R32_FLOAT:
            return {GL_R32F, GL_RED, GL_FLOAT};
        default:
            return {GLenum(texture.is_srgb ? GL_SRGB8_ALPHA8 : GL_RGBA8), GL_RGBA, GL_UNSIGNED_BYTE};
    }
}

inline uint32_t gl_status() {
    return glGetError() == GL_NO_ERROR ? HL_OK : hl_fail(HL_ERROR_UPLOAD, "OpenGL reported an error");
}

inline uint32_t create_texture(const hl_texture& texture, uint64_t* out) {
    if (texture.kind != HL_TEXTURE_FLAT) return hl_fail(HL_ERROR_UNSUPPORTED, "it is not a flat texture");
    GLuint name = 0;
    glGenTextures(1, &name);
    glBindTexture(GL_TEXTURE_2D, name);
    glTexStorage2D(GL_TEXTURE_2D, GLsizei(texture.levels), format_of(texture).stored, GLsizei(texture.width),
                   GLsizei(texture.height));
    glBindTexture(GL_TEXTURE_2D, 0);
    *out = name;
    return gl_status();
}

// A context that shares the game's objects. Workers take turns with it to allocate large textures, which is
// one slow call that cannot be cut.
struct SpareContext {
    EGLDisplay display;
    EGLContext context;
    std::mutex turn;
};

// `spare` must outlive the streamer.
inline hl_uploader opengl_uploader(SpareContext& spare) {
    auto it = hitchless::make<hl_uploader>();
    GLint side = 0;
    glGetIntegerv(GL_MAX_TEXTURE_SIZE, &side);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
    it.max_texture_side = side;
    it.user = &spare;
    it.creates_on_workers = true;
    it.create_texture = [](void* user, const char*, const hl_texture* texture, uint64_t* out) {
        if (eglGetCurrentContext() != EGL_NO_CONTEXT) return create_texture(*texture, out);
        auto& [display, context, turn] = *static_cast<SpareContext*>(user);
        const std::lock_guard lock(turn);
        if (!eglMakeCurrent(display, nullptr, nullptr, context))
            return hl_fail(HL_ERROR_UPLOAD, "a worker got no context");
        const uint32_t status = create_texture(*texture, out);
        glFinish();
        eglReleaseThread();
        return status;
    };
    it.write_texture = [](void*, const hl_texture* texture, const hl_texture_region* at, const uint8_t* data,
                          size_t) {
        const Format format = format_of(*texture);
        glBindTexture(GL_TEXTURE_2D, texture->gpu);
        glTexSubImage2D(GL_TEXTURE_2D, GLint(at->level), 0, GLint(at->y), GLsizei(at->width),
                        GLsizei(at->height), format.channels, format.type, data);
        return gl_status();
    };
    it.destroy_texture = [](void*, uint64_t texture) {
        const GLuint name = texture;
        glDeleteTextures(1, &name);
    };
    it.create_buffer = [](void*, const char*, const hl_buffer* buffer, uint64_t* out) {
        GLuint name = 0;
        glGenBuffers(1, &name);
        glBindBuffer(GL_COPY_WRITE_BUFFER, name);
        glBufferData(GL_COPY_WRITE_BUFFER, GLsizeiptr(buffer->byte_count), nullptr, GL_STATIC_DRAW);
        *out = name;
        return gl_status();
    };
    it.write_buffer = [](void*, const hl_buffer* buffer, uint64_t offset, const uint8_t* data, size_t size) {
        glBindBuffer(GL_COPY_WRITE_BUFFER, buffer->gpu);
        glBufferSubData(GL_COPY_WRITE_BUFFER, GLintptr(offset), GLsizeiptr(size), data);
        return gl_status();
    };
    it.destroy_buffer = [](void*, uint64_t buffer) {
        const GLuint name = buffer;
        glDeleteBuffers(1, &name);
    };
    return it;
}
