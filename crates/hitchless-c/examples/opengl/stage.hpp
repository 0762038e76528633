// A scene host that keeps each group's models, and draws those of the revealed ones.
#pragma once

#include <GLES3/gl3.h>

#include <algorithm>
#include <array>
#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>
#include <glm/gtc/type_ptr.hpp>
#include <hitchless.hpp>
#include <map>

class Stage {
public:
    struct Draw {
        glm::mat4 world;
        hl_primitive primitive;
        glm::vec4 color;
        hitchless::Asset texture;
    };

    hl_scene_host host() {
        auto it = hitchless::make<hl_scene_host>();
        it.user = this;
        it.spawn = [](void* user, const hl_entity* entity) {
            return hitchless::guard([&] { group(user, entity->group).spawn(*entity); });
        };
        it.reveal = [](void* user, uint64_t id) { group(user, id).is_shown = true; };
        it.hide = [](void* user, uint64_t id) { group(user, id).is_shown = false; };
        it.end = [](void* user, uint64_t id) { static_cast<Stage*>(user)->groups_.erase(id); };
        return it;
    }

    template <class F>
    void each_draw(F visit) const {
        for (const auto& [id, group] : groups_) {
            if (group.is_shown) std::for_each(group.draws.begin(), group.draws.end(), visit);
        }
    }

    // All that is revealed, from above and in front.
    void draw() const {
        glm::vec3 low(1e30F), high(-1e30F);
        each_draw([&](const Draw& it) {
            for (const auto& corner : it.primitive.bounds) {
                const glm::vec3 at(it.world * glm::vec4(glm::make_vec3(corner), 1));
                low = glm::min(low, at);
                high = glm::max(high, at);
            }
        });
        const glm::vec3 centre = (low + high) / 2.0F;
        const float radius = glm::distance(low, high) / 2;
        const glm::mat4 camera = glm::perspective(0.8F, 1.0F, radius / 4, radius * 8) *
                                 glm::lookAt(centre + glm::vec3(1, 1, 2) * radius, centre, {0, 1, 0});
        const GLuint program = make_program();
        glUseProgram(program);
        glEnable(GL_DEPTH_TEST);
        each_draw([&](const Draw& it) { draw(it, camera, program); });
        glDeleteProgram(program);
    }

private:
    struct Group {
        bool is_shown = false;
        std::vector<Draw> draws;

        void spawn(const hl_entity& entity) {
            const auto model = hitchless::Asset::share(entity.model);
            if (!model || !model.is_ready()) return;
            const glm::mat4 world = glm::make_mat4(entity.world[0]);
            if (entity.model_node >= 0) return add(model, entity.model_node, world);
            for (uint32_t node = 0; node < model.model().node_count; node++)
                add(model, node, world * placed(model, int32_t(node)));
        }

        void add(const hitchless::Asset& model, uint32_t index, const glm::mat4& world) {
            const hl_node node = model.node(index);
            if (node.is_hidden) return;
            for (uint32_t at = 0; at < node.primitive_count; at++) {
                Draw it{world, model.primitive(node.mesh, at), glm::vec4(1), {}};
                if (it.primitive.material >= 0) {
                    const hl_material material = model.material(it.primitive.material);
                    it.color = glm::make_vec4(material.base_color);
                    if (material.has_texture[HL_SLOT_BASE_COLOR])
                        it.texture = model.material_texture(it.primitive.material, HL_SLOT_BASE_COLOR);
                }
                draws.push_back(std::move(it));
            }
        }
    };

    static Group& group(void* user, uint64_t id) { return static_cast<Stage*>(user)->groups_[id]; }

    static glm::mat4 placed(const hitchless::Asset& model, int32_t index) {
        glm::mat4 matrix(1);
        while (index >= 0) {
            const hl_node node = model.node(index);
            const auto& [position, turn, scale] = node.transform;
            const glm::mat4 rotation = glm::mat4_cast(glm::quat(turn[3], turn[0], turn[1], turn[2]));
            matrix = glm::translate(glm::mat4(1), glm::make_vec3(position)) *
                     glm::scale(rotation, glm::make_vec3(scale)) * matrix;
            index = node.parent;
        }
        return matrix;
    }

    static GLuint make_program() {
        const char* vertex = R"(#version 300 es
            layout(location = 0) in vec3 position;
            layout(location = 3) in vec2 uv;
            uniform mat4 matrix;
            out vec2 at;
            void main() { at = uv; gl_Position = matrix * vec4(position, 1); })";
        const char* fragment = R"(#version 300 es
            precision mediump float;
            uniform sampler2D picture;
            uniform vec4 color;
            uniform bool has_picture;
            in vec2 at;
            out vec4 result;
            void main() { result = sqrt(has_picture ? color * texture(picture, at) : color); })";
        const GLuint program = glCreateProgram();
        for (const char* source : {vertex, fragment}) {
            const GLuint shader = glCreateShader(source == vertex ? GL_VERTEX_SHADER : GL_FRAGMENT_SHADER);
            glShaderSource(shader, 1, &source, nullptr);
            glCompileShader(shader);
            glAttachShader(program, shader);
            glDeleteShader(shader);
        }
        glLinkProgram(program);
        return program;
    }

    static void draw(const Draw& it, const glm::mat4& camera, GLuint program) {
        const hl_primitive& mesh = it.primitive;
        const bool has_picture = it.texture && it.texture.is_ready();
        glBindTexture(GL_TEXTURE_2D, has_picture ? it.texture.texture().gpu : 0);
        glUniform1i(glGetUniformLocation(program, "has_picture"), has_picture);
        glUniform4fv(glGetUniformLocation(program, "color"), 1, glm::value_ptr(it.color));
        glUniformMatrix4fv(glGetUniformLocation(program, "matrix"), 1, GL_FALSE,
                           glm::value_ptr(camera * it.world));
        glBindBuffer(GL_ARRAY_BUFFER, mesh.vertex_gpu);
        glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, mesh.index_gpu);
        for (const auto& [attribute, size] :
             {std::pair{HL_ATTRIBUTE_POSITION, 3}, {HL_ATTRIBUTE_TEXCOORD_0, 2}}) {
            const intptr_t offset = mesh.offsets[attribute];
            if (offset < 0) {
                glDisableVertexAttribArray(attribute);
                continue;
            }
            glEnableVertexAttribArray(attribute);
            // NOLINTNEXTLINE(performance-no-int-to-ptr): OpenGL takes offsets as pointers.
            const auto* start = reinterpret_cast<const void*>(offset);
            glVertexAttribPointer(attribute, size, GL_FLOAT, GL_FALSE, GLsizei(mesh.stride), start);
        }
        const std::array<GLenum, 5> modes{GL_POINTS, GL_LINES, GL_LINE_STRIP, GL_TRIANGLES,
                                          GL_TRIANGLE_STRIP};
        if (mesh.index_count == 0)
            return glDrawArrays(modes.at(mesh.topology), 0, GLsizei(mesh.vertex_count));
        glDrawElements(modes.at(mesh.topology), GLsizei(mesh.index_count),
                       mesh.index_bytes == 2 ? GL_UNSIGNED_SHORT : GL_UNSIGNED_INT, nullptr);
    }

    std::map<uint64_t, Group> groups_;
};
