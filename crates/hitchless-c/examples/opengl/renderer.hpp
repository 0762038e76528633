// Draws a list with one shader: base colour and emission, under a sun and a sky.
#pragma once

#include <GLES3/gl3.h>

#include <array>

#include "draws.hpp"

class Renderer {
public:
    Renderer() {
        for (const char* source : {VERTEX, FRAGMENT}) {
            const GLuint shader = glCreateShader(source == VERTEX ? GL_VERTEX_SHADER : GL_FRAGMENT_SHADER);
            glShaderSource(shader, 1, &source, nullptr);
            glCompileShader(shader);
            glAttachShader(program_, shader);
            glDeleteShader(shader);
        }
        glLinkProgram(program_);
        glGenBuffers(1, &morph_buffer_);
    }
    Renderer(const Renderer&) = delete;
    Renderer& operator=(const Renderer&) = delete;
    ~Renderer() {
        glDeleteBuffers(1, &morph_buffer_);
        glDeleteProgram(program_);
    }

    void draw(const DrawList& list, const glm::mat4& camera) const {
        glUseProgram(program_);
        glUniformMatrix4fv(uniform("camera"), 1, GL_FALSE, glm::value_ptr(camera));
        glEnable(GL_DEPTH_TEST);
        glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
        for (const Draw& it : list.draws) {
            set_material(it);
            set_vertices(it);
            submit(it.primitive);
        }
    }

private:
    static constexpr size_t MOST_JOINTS = 48;
    // The locations are those of hl_attribute, and the next is for morph targets.
    static constexpr GLuint MORPH = 8;
    static constexpr const char* VERTEX = R"(#version 300 es
        layout(location = 0) in vec3 position;
        layout(location = 3) in vec2 uv_0;
        layout(location = 4) in vec2 uv_1;
        layout(location = 5) in vec4 color;
        layout(location = 6) in vec4 joints;
        layout(location = 7) in vec4 weights;
        layout(location = 1) in vec3 normal;
        layout(location = 8) in vec3 morph;
        uniform mat4 camera, world, skin[48];
        uniform bool has_skin;
        out vec2 uvs[2];
        out vec3 facing;
        out vec4 tint;
        void main() {
            mat4 matrix = world;
            if (has_skin) {
                matrix *= weights.x * skin[int(joints.x)] + weights.y * skin[int(joints.y)] +
                          weights.z * skin[int(joints.z)] + weights.w * skin[int(joints.w)];
            }
            uvs = vec2[](uv_0, uv_1);
            facing = transpose(inverse(mat3(matrix))) * normal;
            tint = color;
            gl_Position = camera * matrix * vec4(position + morph, 1);
            gl_PointSize = 2.0;
        })";
    static constexpr const char* FRAGMENT = R"(#version 300 es
        precision highp float;
        uniform sampler2D pictures[2];
        uniform mat3x2 uv_matrices[2];
        // The set of texture coordinates of each picture, or -1 if there is none.
        uniform int uv_sets[2];
        uniform vec4 base_color;
        uniform vec3 emissive;
        uniform float cutoff;
        uniform bool is_lit;
        in vec2 uvs[2];
        in vec3 facing;
        in vec4 tint;
        out vec4 result;
        vec4 texel(sampler2D picture, int slot) {
            vec2 uv = uv_sets[slot] == 1 ? uvs[1] : uvs[0];
            return uv_sets[slot] < 0 ? vec4(1) : texture(picture, uv_matrices[slot] * vec3(uv, 1));
        }
        void main() {
            vec4 color = base_color * tint * texel(pictures[0], 0);
            if (color.a < cutoff) discard;
            if (is_lit) {
                vec3 normal = normalize(gl_FrontFacing ? facing : -facing);
                color.rgb *= 0.4 + 0.1 * normal.y + 0.6 * max(dot(normal, vec3(0.36, 0.7, 0.62)), 0.0);
            }
            result = vec4(pow(color.rgb + emissive * texel(pictures[1], 1).rgb, vec3(1.0 / 2.2)), color.a);
        })";

    GLint uniform(const std::string& name) const { return glGetUniformLocation(program_, name.c_str()); }

    static void turn(GLenum feature, bool on) { (on ? glEnable : glDisable)(feature); }

    void set_picture(GLint unit, const std::optional<Picture>& picture) const {
        const std::string index = "[" + std::to_string(unit) + "]";
        glUniform1i(uniform("pictures" + index), unit);
        glUniform1i(uniform("uv_sets" + index), picture ? GLint(picture->slot.tex_coord) : -1);
        glActiveTexture(GL_TEXTURE0 + unit);
        glBindTexture(GL_TEXTURE_2D, picture ? picture->texture : 0);
        if (!picture) return;
        glUniformMatrix3x2fv(uniform("uv_matrices" + index), 1, GL_FALSE, picture->slot.uv_matrix[0]);
        // By the filter between levels, and then by that within one.
        constexpr GLint filters[3][2] = {{GL_NEAREST_MIPMAP_NEAREST, GL_LINEAR_MIPMAP_NEAREST},
                                         {GL_NEAREST_MIPMAP_LINEAR, GL_LINEAR_MIPMAP_LINEAR},
                                         {GL_NEAREST, GL_LINEAR}};
        constexpr GLint wraps[] = {GL_REPEAT, GL_MIRRORED_REPEAT, GL_CLAMP_TO_EDGE};
        const hl_sampler& sampler = picture->slot.sampler;
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, filters[HL_FILTER_NONE][sampler.mag_filter]);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER,
                        filters[sampler.mip_filter][sampler.min_filter]);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, wraps[sampler.wrap[0]]);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, wraps[sampler.wrap[1]]);
    }

    void set_material(const Draw& it) const {
        const hl_material& material = it.material;
        set_picture(1, it.emissive);
        set_picture(0, it.base_color);
        glUniform4fv(uniform("base_color"), 1, material.base_color);
        glUniform3fv(uniform("emissive"), 1, material.emissive);
        glUniform1f(uniform("cutoff"), material.alpha_cutoff);
        glUniform1i(uniform("is_lit"), !material.unlit && it.primitive.offsets[HL_ATTRIBUTE_NORMAL] >= 0);
        turn(GL_BLEND, material.alpha_mode == HL_ALPHA_BLEND);
        turn(GL_CULL_FACE, !material.double_sided);
        glFrontFace(glm::determinant(it.world) < 0 ? GL_CW : GL_CCW);
    }

    void set_vertices(const Draw& it) const {
        if (it.joints.size() > MOST_JOINTS)
            throw std::runtime_error("a skin has more joints than this engine's shader");
        glUniformMatrix4fv(uniform("world"), 1, GL_FALSE, glm::value_ptr(it.world));
        glUniform1i(uniform("has_skin"), !it.joints.empty());
        if (!it.joints.empty())
            glUniformMatrix4fv(uniform("skin"), GLsizei(it.joints.size()), GL_FALSE,
                               glm::value_ptr(it.joints[0]));

        const hl_primitive& mesh = it.primitive;
        constexpr GLint sizes[] = {3, 3, 4, 2, 2, 4, 4, 4};
        glBindBuffer(GL_ARRAY_BUFFER, mesh.vertex_gpu);
        for (GLuint attribute = 0; attribute < MORPH; attribute++) {
            const intptr_t offset = mesh.offsets[attribute];
            (offset < 0 ? glDisableVertexAttribArray : glEnableVertexAttribArray)(attribute);
            if (offset < 0) continue;
            // NOLINTNEXTLINE(performance-no-int-to-ptr): OpenGL takes offsets as pointers.
            const auto* start = reinterpret_cast<const void*>(offset);
            const GLenum type = attribute == HL_ATTRIBUTE_JOINTS ? GL_UNSIGNED_SHORT : GL_FLOAT;
            glVertexAttribPointer(attribute, sizes[attribute], type, GL_FALSE, GLsizei(mesh.stride), start);
        }
        glVertexAttrib4f(HL_ATTRIBUTE_COLOR, 1, 1, 1, 1);

        glVertexAttrib3f(MORPH, 0, 0, 0);
        if (it.morph.empty()) return glDisableVertexAttribArray(MORPH);
        glEnableVertexAttribArray(MORPH);
        glBindBuffer(GL_ARRAY_BUFFER, morph_buffer_);
        glBufferData(GL_ARRAY_BUFFER, GLsizeiptr(sizeof(float) * it.morph.size()), it.morph.data(),
                     GL_STREAM_DRAW);
        glVertexAttribPointer(MORPH, 3, GL_FLOAT, GL_FALSE, 0, nullptr);
    }

    static void submit(const hl_primitive& mesh) {
        const std::array<GLenum, 5> modes{GL_POINTS, GL_LINES, GL_LINE_STRIP, GL_TRIANGLES,
                                          GL_TRIANGLE_STRIP};
        if (mesh.index_count == 0)
            return glDrawArrays(modes.at(mesh.topology), 0, GLsizei(mesh.vertex_count));
        glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, mesh.index_gpu);
        glDrawElements(modes.at(mesh.topology), GLsizei(mesh.index_count),
                       mesh.index_bytes == 2 ? GL_UNSIGNED_SHORT : GL_UNSIGNED_INT, nullptr);
    }

    GLuint program_ = glCreateProgram();
    GLuint morph_buffer_ = 0;
};
