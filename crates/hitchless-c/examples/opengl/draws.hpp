// Turns what is on the stage into a list of draw calls.
//
// It asks for each object's buffers and textures in every frame, and so follows streaming and reloads without
// looking at events. A larger engine would keep them, and ask again on HL_EVENT_SWAPPED.
#pragma once

#include <optional>

#include "stage.hpp"

struct Picture {
    uint64_t texture;
    hl_texture_slot slot;
};

struct Draw {
    glm::mat4 world;
    hl_primitive primitive;
    hl_material material;
    std::optional<Picture> base_color, emissive;
    // Empty unless it has a skin.
    std::vector<glm::mat4> joints;
    // What its morph targets add to each position; empty if nothing.
    std::vector<float> morph;
};

class DrawList {
public:
    std::vector<Draw> draws;

    DrawList(const Stage& stage, const std::string& animation, float time) {
        stage.each_object([&](const Stage::Object& object, const glm::mat4& world) {
            if (object.asset.info().asset_type == HL_TYPE_TERRAIN) return add_terrain(object, world);
            const Pose pose(object.asset, animation, time);
            for (const size_t node : pose.drawn) add_node(object, world, pose, pose.nodes[node]);
        });
        const auto is_solid = [](const Draw& it) { return it.material.alpha_mode != HL_ALPHA_BLEND; };
        std::stable_partition(draws.begin(), draws.end(), is_solid);
    }

    // The least and the greatest corner of the box around it all.
    std::pair<glm::vec3, glm::vec3> bounds() const {
        glm::vec3 low(1e30F), high(-1e30F);
        for (const Draw& it : draws) {
            const auto& box = it.primitive.bounds;
            const glm::mat4 world = it.joints.empty() ? it.world : it.world * it.joints.front();
            for (int corner = 0; corner < 8; corner++) {
                const glm::vec3 at(
                    world * glm::vec4(box[corner & 1][0], box[corner >> 1 & 1][1], box[corner >> 2][2], 1));
                low = glm::min(low, at);
                high = glm::max(high, at);
            }
        }
        return {low, high};
    }

private:
    static std::optional<Picture> picture(const hitchless::Asset& owner, uint32_t material, hl_slot slot) {
        if (!owner.material(material).has_texture[slot]) return {};
        const hitchless::Asset texture = owner.material_texture(material, slot);
        if (!texture.is_ready()) return {};
        return Picture{texture.texture().gpu, owner.texture_slot(material, slot)};
    }

    static Draw draw_of(const Stage::Object& object, const hl_primitive& primitive) {
        Draw it{glm::mat4(1), primitive, {}, {}, {}, {}, {}};
        std::fill_n(it.material.base_color, 4, 1.0F);
        const bool is_replaced = object.material && object.material.is_ready();
        if (!is_replaced && primitive.material < 0) return it;
        const hitchless::Asset& owner = is_replaced ? object.material : object.asset;
        const uint32_t index = is_replaced ? 0 : primitive.material;
        it.material = owner.material(index);
        it.base_color = picture(owner, index, HL_SLOT_BASE_COLOR);
        it.emissive = picture(owner, index, HL_SLOT_EMISSIVE);
        return it;
    }

    static std::vector<float> morph(const hitchless::Asset& model, const Pose::Node& node, uint32_t index,
                                    const hl_primitive& primitive) {
        std::vector<float> sum;
        for (uint32_t target = 0;
             target < std::min<size_t>(primitive.morph_target_count, node.weights.size()); target++) {
            const float* offsets =
                model.morph_target(node.stored.mesh, index, target).offsets[HL_ATTRIBUTE_POSITION];
            if (!offsets || node.weights[target] == 0) continue;
            sum.resize(size_t{3} * primitive.vertex_count);
            for (size_t at = 0; at < sum.size(); at++) sum[at] += node.weights[target] * offsets[at];
        }
        return sum;
    }

    void add_terrain(const Stage::Object& object, const glm::mat4& world) {
        for (uint32_t chunk = 0, count = object.asset.primitive().primitive_count; chunk < count; chunk++) {
            draws.push_back(draw_of(object, object.asset.primitive(0, chunk)));
            draws.back().world = world;
        }
    }

    void add_node(const Stage::Object& object, const glm::mat4& world, const Pose& pose,
                  const Pose::Node& node) {
        const hl_node& stored = node.stored;
        for (uint32_t index = 0; index < stored.primitive_count; index++) {
            Draw it = draw_of(object, object.asset.primitive(stored.mesh, index));
            it.morph = morph(object.asset, node, index, it.primitive);
            if (stored.skin >= 0) it.joints = pose.joint_matrices(object.asset.skin(stored.skin));
            // A skinned mesh is where its joints are, whatever its own node says.
            const glm::mat4 own = stored.skin >= 0 ? world : world * node.matrix;
            for (size_t at = 0; at < std::max<size_t>(stored.instance_count, 1); at++) {
                it.world = stored.instance_count > 0 ? own * matrix_of(stored.instances[at]) : own;
                draws.push_back(it);
            }
        }
    }
};
