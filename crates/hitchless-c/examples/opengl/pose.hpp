// Where a model's nodes are at one moment of one of its animations.
#pragma once

#include <algorithm>
#include <cmath>
#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>
#include <glm/gtc/type_ptr.hpp>
#include <hitchless.hpp>
#include <vector>

inline glm::quat quaternion_of(const float* xyzw) { return {xyzw[3], xyzw[0], xyzw[1], xyzw[2]}; }

inline glm::mat4 matrix_of(const hl_transform& it) {
    const glm::mat4 rotation = glm::mat4_cast(glm::normalize(quaternion_of(it.rotation)));
    return glm::translate(glm::mat4(1), glm::make_vec3(it.position)) *
           glm::scale(rotation, glm::make_vec3(it.scale));
}

// The value of a channel at a time.
inline std::vector<float> sample(const hl_channel& channel, float time) {
    const bool is_cubic = channel.interpolation == HL_INTERPOLATION_CUBIC_SPLINE;
    const size_t stride = channel.value_count / channel.key_count, width = is_cubic ? stride / 3 : stride;
    const size_t passed =
        std::upper_bound(channel.times, channel.times + channel.key_count, time) - channel.times;
    const size_t before = std::max<size_t>(passed, 1) - 1, after = std::min(passed, channel.key_count - 1);
    const float* from = channel.values + before * stride + (is_cubic ? width : 0);
    const float* to = channel.values + after * stride + (is_cubic ? width : 0);
    std::vector<float> value(from, from + width);
    if (before == after || channel.interpolation == HL_INTERPOLATION_STEP) return value;

    const float span = channel.times[after] - channel.times[before],
                t = (time - channel.times[before]) / span;
    if (channel.property == HL_PROPERTY_ROTATION && !is_cubic) {
        const glm::quat turn = glm::slerp(quaternion_of(from), quaternion_of(to), t);
        return {turn.x, turn.y, turn.z, turn.w};
    }
    for (size_t at = 0; at < width; at++) {
        value[at] = glm::mix(from[at], to[at], is_cubic ? t * t * (3 - 2 * t) : t);
        // The out-tangent follows a key's value, and the in-tangent comes before it.
        if (is_cubic) value[at] += span * t * (1 - t) * ((1 - t) * from[width + at] - t * (to - width)[at]);
    }
    return value;
}

struct Pose {
    struct Node {
        // Its names and lists last as long as the model.
        hl_node stored;
        // Relative to the model.
        glm::mat4 matrix{1};
        std::vector<float> weights;
    };
    std::vector<Node> nodes;
    // The nodes of the model's default scene that have a mesh and are not hidden.
    std::vector<size_t> drawn;

    // A model that has no animation of this name is at rest. One that has loops it.
    Pose(const hitchless::Asset& model, const std::string& animation, float time) {
        const hl_model counts = model.model();
        for (uint32_t index = 0; index < counts.node_count; index++) nodes.push_back(at_rest(model, index));
        for (uint32_t index = 0; index < counts.animation_count && !animation.empty(); index++) {
            if (animation == model.animation(index).name || animation == std::to_string(index))
                play(model, index, time);
        }
        place(roots(model));
    }

    // For each joint, what takes a vertex from the bind pose to this one.
    std::vector<glm::mat4> joint_matrices(const hl_skin& skin) const {
        std::vector<glm::mat4> all(skin.joint_count);
        for (size_t at = 0; at < all.size(); at++)
            all[at] = nodes[skin.joints[at]].matrix * glm::make_mat4(skin.inverse_bind_matrices + 16 * at);
        return all;
    }

    // The roots of the default scene, or of the first, or else all.
    static std::vector<size_t> roots(const hitchless::Asset& model) {
        const hl_model counts = model.model();
        if (counts.scene_count > 0) {
            const hl_model_scene scene = model.model_scene(std::max(counts.default_scene, 0));
            return {scene.roots, scene.roots + scene.root_count};
        }
        std::vector<size_t> all;
        for (uint32_t index = 0; index < counts.node_count; index++) {
            if (model.node(index).parent < 0) all.push_back(index);
        }
        return all;
    }

private:
    static Node at_rest(const hitchless::Asset& model, uint32_t index) {
        const hl_node node = model.node(index);
        if (node.weight_count > 0 || node.mesh < 0)
            return {node, glm::mat4(1), {node.weights, node.weights + node.weight_count}};
        const hl_mesh mesh = model.mesh(node.mesh);
        return {node, glm::mat4(1), {mesh.weights, mesh.weights + mesh.weight_count}};
    }

    void play(const hitchless::Asset& model, uint32_t index, float time) {
        const hl_animation animation = model.animation(index);
        for (uint32_t at = 0; at < animation.channel_count; at++) {
            const hl_channel channel = model.channel(index, at);
            if (channel.node < 0 || channel.key_count == 0) continue;
            const auto value =
                sample(channel, animation.duration > 0 ? std::fmod(time, animation.duration) : 0);
            auto& [position, rotation, scale] = nodes[channel.node].stored.transform;
            if (channel.property == HL_PROPERTY_POSITION) std::copy_n(value.begin(), 3, position);
            if (channel.property == HL_PROPERTY_ROTATION) std::copy_n(value.begin(), 4, rotation);
            if (channel.property == HL_PROPERTY_SCALE) std::copy_n(value.begin(), 3, scale);
            if (channel.property == HL_PROPERTY_WEIGHTS) nodes[channel.node].weights = value;
        }
    }

    void place(std::vector<size_t> open) {
        while (!open.empty()) {
            const size_t index = open.back();
            open.pop_back();
            const hl_node& node = nodes[index].stored;
            nodes[index].matrix =
                (node.parent < 0 ? glm::mat4(1) : nodes[node.parent].matrix) * matrix_of(node.transform);
            if (node.mesh >= 0 && !node.is_hidden) drawn.push_back(index);
            open.insert(open.end(), node.children, node.children + node.child_count);
        }
    }
};
