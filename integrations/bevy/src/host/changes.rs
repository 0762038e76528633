//! Follows assets that get a new version: by a hot reload, at another level of detail, or on a new device.

use hitchless::{Event, EventKind};

use super::Host;
use crate::costs::Chore;

impl Host {
    pub(super) fn follow_change(&mut self, event: &Event) {
        let asset = event.id;
        if self.looks.images.has_texture(asset) {
            self.assets.dispatcher().post_with(move |host: &mut Self| {
                let renewed = host.looks.images.renew(&mut host.world, asset);
                // Bevy prepares each image's materials again too.
                host.charge(Chore::Asset, 2.0 * renewed.len() as f64);
                host.swapped_images.extend(renewed);
            });
        } else if event.kind == EventKind::Reloaded {
            self.looks.outdate(asset);
        }
    }
}
