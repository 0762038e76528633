// An uploader on OpenGL ES 3, for flat textures. It takes the BC formats, which a cooked build has, if the
// driver does.
#pragma once

#include <GLES3/gl3.h>
// After the core header, whose types it uses.
#include <GLES2/gl2ext.h>

#include <algorithm>
#include <hitchless.hpp>
#include <map>
#include <string_view>

#include "screen.hpp"

inline uint32_t gl_status() {
    switch (glGetError()) {
        case GL_NO_ERROR:
            return HL_OK;
        case GL_OUT_OF_MEMORY:
            return hl_fail(HL_ERROR_OUT_OF_GPU_MEMORY, "OpenGL has no memory left");
        default:
            return hl_fail(HL_ERROR_UPLOAD, "OpenGL reported an error");
    }
}

// It must outlive the streamer.
class Uploader {
public:
    hl_uploader callbacks() {
        auto it = hitchless::make<hl_uploader>();
        GLint side = 0;
        glGetIntegerv(GL_MAX_TEXTURE_SIZE, &side);
        glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
        it.max_texture_side = side;
        it.bc = has("texture_compression_s3tc_srgb") && has("texture_compression_rgtc") &&
                has("texture_compression_bptc");
        it.user = this;
        it.creates_on_workers = true;
        it.create_texture = [](void* user, const char*, const hl_texture* texture, uint64_t* out) {
            return of(user).create_texture_on_any_thread(*texture, out);
        };
        it.write_texture = [](void*, const hl_texture* texture, const hl_texture_region* at,
                              const uint8_t* data, size_t size) {
            const Format format = format_of(*texture);
            const GLint level = GLint(at->level), y = GLint(at->y), width = GLint(at->width),
                        height = GLint(at->height);
            glBindTexture(GL_TEXTURE_2D, texture->gpu);
            if (texture->block_width > 1) {
                glCompressedTexSubImage2D(GL_TEXTURE_2D, level, 0, y, width, height, format.stored,
                                          GLsizei(size), data);
            } else {
                glTexSubImage2D(GL_TEXTURE_2D, level, 0, y, width, height, format.channels, format.type,
                                data);
            }
            return gl_status();
        };
        it.destroy_texture = [](void* user, uint64_t texture) {
            const GLuint name = texture;
            of(user).count(GL_TEXTURE_2D, name, 0);
            glDeleteTextures(1, &name);
        };
        it.create_buffer = [](void* user, const char*, const hl_buffer* buffer, uint64_t* out) {
            GLuint name = 0;
            glGenBuffers(1, &name);
            glBindBuffer(GL_COPY_WRITE_BUFFER, name);
            glBufferData(GL_COPY_WRITE_BUFFER, GLsizeiptr(buffer->byte_count), nullptr, GL_STATIC_DRAW);
            of(user).count(GL_ARRAY_BUFFER, name, buffer->byte_count);
            *out = name;
            return gl_status();
        };
        it.write_buffer = [](void*, const hl_buffer* buffer, uint64_t offset, const uint8_t* data,
                             size_t size) {
            glBindBuffer(GL_COPY_WRITE_BUFFER, buffer->gpu);
            glBufferSubData(GL_COPY_WRITE_BUFFER, GLintptr(offset), GLsizeiptr(size), data);
            return gl_status();
        };
        it.destroy_buffer = [](void* user, uint64_t buffer) {
            const GLuint name = buffer;
            of(user).count(GL_ARRAY_BUFFER, name, 0);
            glDeleteBuffers(1, &name);
        };
        return it;
    }

    // The most bytes that its objects have taken at once, by its own count.
    uint64_t peak_bytes() {
        const std::lock_guard lock(counting_);
        return peak_bytes_;
    }

private:
    struct Format {
        GLenum stored, channels = 0, type = 0;
    };

    static Uploader& of(void* user) { return *static_cast<Uploader*>(user); }

    static bool has(const char* extension) {
        const std::string_view all = reinterpret_cast<const char*>(glGetString(GL_EXTENSIONS));
        return all.find(extension) != std::string_view::npos;
    }

    static Format format_of(const hl_texture& texture) {
        const auto by_space = [&](GLenum linear, GLenum srgb) { return texture.is_srgb ? srgb : linear; };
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
            case HL_FORMAT_BC1:
                return {by_space(GL_COMPRESSED_RGBA_S3TC_DXT1_EXT, GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT)};
            case HL_FORMAT_BC2:
                return {by_space(GL_COMPRESSED_RGBA_S3TC_DXT3_EXT, GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT)};
            case HL_FORMAT_BC3:
                return {by_space(GL_COMPRESSED_RGBA_S3TC_DXT5_EXT, GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT)};
            case HL_FORMAT_BC4:
                return {GL_COMPRESSED_RED_RGTC1_EXT};
            case HL_FORMAT_BC4_SIGNED:
                return {GL_COMPRESSED_SIGNED_RED_RGTC1_EXT};
            case HL_FORMAT_BC5:
                return {GL_COMPRESSED_RED_GREEN_RGTC2_EXT};
            case HL_FORMAT_BC5_SIGNED:
                return {GL_COMPRESSED_SIGNED_RED_GREEN_RGTC2_EXT};
            case HL_FORMAT_BC6H:
                return {GL_COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT_EXT};
            case HL_FORMAT_BC6H_SIGNED:
                return {GL_COMPRESSED_RGB_BPTC_SIGNED_FLOAT_EXT};
            case HL_FORMAT_BC7:
                return {by_space(GL_COMPRESSED_RGBA_BPTC_UNORM_EXT, GL_COMPRESSED_SRGB_ALPHA_BPTC_UNORM_EXT)};
            default:
                return {by_space(GL_RGBA8, GL_SRGB8_ALPHA8), GL_RGBA, GL_UNSIGNED_BYTE};
        }
    }

    static uint64_t bytes_of(const hl_texture& it) {
        uint64_t blocks = 0;
        for (uint32_t level = 0; level < it.levels; level++) {
            const uint64_t width = std::max(it.width >> level, 1U), height = std::max(it.height >> level, 1U);
            blocks += ((width - 1) / it.block_width + 1) * ((height - 1) / it.block_height + 1);
        }
        return blocks * it.block_bytes;
    }

    // Notes how many bytes an object takes from now on.
    void count(GLenum kind, GLuint name, uint64_t bytes) {
        const std::lock_guard lock(counting_);
        bytes_ += bytes - std::exchange(sizes_[{kind, name}], bytes);
        peak_bytes_ = std::max(peak_bytes_, bytes_);
    }

    uint32_t create_texture(const hl_texture& texture, uint64_t* out) {
        if (texture.kind != HL_TEXTURE_FLAT) return hl_fail(HL_ERROR_UNSUPPORTED, "it is not a flat texture");
        GLuint name = 0;
        glGenTextures(1, &name);
        glBindTexture(GL_TEXTURE_2D, name);
        glTexStorage2D(GL_TEXTURE_2D, GLsizei(texture.levels), format_of(texture).stored,
                       GLsizei(texture.width), GLsizei(texture.height));
        glBindTexture(GL_TEXTURE_2D, 0);
        const uint32_t status = gl_status();
        if (status != HL_OK) return glDeleteTextures(1, &name), status;
        count(GL_TEXTURE_2D, name, bytes_of(texture));
        *out = name;
        return HL_OK;
    }

    uint32_t create_texture_on_any_thread(const hl_texture& texture, uint64_t* out) {
        if (eglGetCurrentContext() != EGL_NO_CONTEXT) return create_texture(texture, out);
        const std::lock_guard lock(spare_.turn);
        if (!eglMakeCurrent(spare_.display, nullptr, nullptr, spare_.context))
            return hl_fail(HL_ERROR_UPLOAD, "a worker got no context");
        const uint32_t status = create_texture(texture, out);
        glFinish();
        eglReleaseThread();
        return status;
    }

    SpareContext spare_ = make_contexts();
    std::mutex counting_;
    std::map<std::pair<GLenum, GLuint>, uint64_t> sizes_;
    uint64_t bytes_ = 0, peak_bytes_ = 0;
};
