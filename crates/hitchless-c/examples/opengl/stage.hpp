// A scene host that keeps each group's models and terrains.
#pragma once

#include <hitchless.hpp>
#include <map>

#include "pose.hpp"

class Stage {
public:
    // A whole model, or a terrain.
    struct Object {
        glm::mat4 in_group;
        hitchless::Asset asset;
        // In place of its own, or none.
        hitchless::Asset material;
    };

    hl_scene_host host() {
        auto it = hitchless::make<hl_scene_host>();
        it.user = this;
        it.spawn = [](void* user, const hl_entity* entity) {
            return hitchless::guard([&] { group(user, entity->group).spawn(*entity); });
        };
        it.place = [](void* user, uint64_t id, const float* placement) {
            group(user, id).placement = glm::make_mat4(placement);
        };
        it.reveal = [](void* user, uint64_t id) { group(user, id).is_shown = true; };
        it.hide = [](void* user, uint64_t id) { group(user, id).is_shown = false; };
        // The objects go a few at a time, so that the end of a large group is quick.
        it.despawn = [](void* user, uint64_t id, uint32_t first, uint32_t) {
            auto& objects = group(user, id).objects;
            objects.erase(objects.lower_bound(first), objects.end());
        };
        it.end = [](void* user, uint64_t id) { static_cast<Stage*>(user)->groups_.erase(id); };
        return it;
    }

    // Calls `visit` with each revealed object that is ready, and its place in the world.
    template <class F>
    void each_object(F visit) const {
        for (const auto& [id, group] : groups_) {
            if (!group.is_shown) continue;
            for (const auto& [index, object] : group.objects) {
                if (object.asset.is_ready()) visit(object, group.placement * object.in_group);
            }
        }
    }

private:
    struct Group {
        bool is_shown = false;
        glm::mat4 placement{1};
        // Of each entity, relative to the group.
        std::vector<glm::mat4> matrices;
        // By the index of their entity.
        std::map<uint32_t, Object> objects;

        void spawn(const hl_entity& entity) {
            const glm::mat4 above = entity.parent < 0 ? glm::mat4(1) : matrices[entity.parent];
            matrices.push_back(above * matrix_of(entity.transform));
            const int32_t node = std::max(entity.model_node, entity.hidden_node);
            const hl_asset lent = entity.terrain.id ? entity.terrain
                                  : entity.model.id ? entity.model
                                                    : entity.hidden_model;
            auto asset = hitchless::Asset::share(lent);
            // A scene that is a model has an entity for each node. Its first stands for them all here, since
            // an animation moves them together.
            if (!asset ||
                (node >= 0 && (asset.node(node).parent >= 0 || size_t(node) != Pose::roots(asset).front())))
                return;
            objects[entity.index] = {node >= 0 ? above : matrices.back(), std::move(asset),
                                     hitchless::Asset::share(entity.material)};
        }
    };

    static Group& group(void* user, uint64_t id) { return static_cast<Stage*>(user)->groups_[id]; }

    std::map<uint64_t, Group> groups_;
};
