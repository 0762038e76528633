//! Remembers the scenes that each script has added, so that an edit which starts it anew stacks no second copy.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use hitchless::scene::{Group, SceneEvent, SceneLoad, Scenes};
use hitchless_lua::Bindings;
use hitchless_lua::mlua::prelude::*;

/// Has `SceneManager.loadAdditiveAsync` tell of each group.
const TELL: &str = r#"
    local tell, add = ..., SceneManager.loadAdditiveAsync
    function SceneManager.loadAdditiveAsync(...)
        local load = add(...)
        tell(load.group)
        return load
    end
"#;

/// The address of a script's globals.
type Owner = usize;

fn owner_of(globals: &LuaTable) -> Owner {
    globals.to_pointer().addr()
}

pub(super) struct Additions {
    owners: Rc<RefCell<BTreeMap<Group, Owner>>>,
    /// The groups that go because of an edit, with the load that has to succeed for that.
    edited: BTreeMap<Group, Option<SceneLoad>>,
}

impl Additions {
    pub(super) fn install(lua: &Lua, bindings: &Rc<Bindings>) -> LuaResult<Self> {
        let owners = Rc::new(RefCell::new(BTreeMap::new()));
        let (all, bindings) = (owners.clone(), Rc::downgrade(bindings));
        let tell = lua.create_function(move |_, group: u64| {
            if let Some(globals) = bindings.upgrade().and_then(|bindings| bindings.owner()) {
                all.borrow_mut().insert(Group::from_bits(group), owner_of(&globals));
            }
            Ok(())
        })?;
        lua.load(TELL).set_name("=hitchless").call::<()>(tell)?;
        Ok(Self { owners, edited: BTreeMap::new() })
    }

    /// After each pump, with the groups that have begun to be built again.
    pub(super) fn hear(&mut self, events: &[SceneEvent], rebuilt: Vec<(Group, SceneLoad)>) {
        let mut owners = self.owners.borrow_mut();
        for (old, new) in rebuilt {
            if let Some(&owner) = owners.get(&old) {
                owners.insert(new.group(), owner);
            }
            self.edited.insert(old, Some(new));
        }
        for event in events {
            if let SceneEvent::Unloaded { group, .. } | SceneEvent::Failed { group, .. } = event {
                owners.remove(group);
            }
        }
    }

    /// Takes the scripts that have just ended, each with its group. One whose group stays has been saved.
    pub(super) fn end(&mut self, scripts: &[(Group, &LuaTable)], scenes: &mut Scenes) {
        let is_edited = |group: Group| {
            let goes =
                |load: &Option<SceneLoad>| load.as_ref().is_none_or(|it| it.error().is_none());
            scenes.scene_of(group).is_some() || self.edited.get(&group).is_some_and(goes)
        };
        let ended: HashSet<_> = scripts.iter().map(|(_, globals)| owner_of(globals)).collect();
        let edited = scripts.iter().filter(|(group, _)| is_edited(*group));
        let edited: HashSet<_> = edited.map(|(_, globals)| owner_of(globals)).collect();
        self.edited.retain(|group, _| scenes.scene_of(*group).is_some());
        if ended.is_empty() {
            return;
        }
        for (group, owner) in self.owners.borrow_mut().extract_if(.., |_, it| ended.contains(it)) {
            if edited.contains(&owner) {
                scenes.unload(group);
                self.edited.insert(group, None);
            }
        }
    }
}
