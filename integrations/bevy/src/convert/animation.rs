//! Animation channels, as the curves that Bevy plays.

use bevy::animation::animation_curves::{AnimatableCurve, AnimatableProperty};
use bevy::animation::gltf_curves::{
    CubicKeyframeCurve, CubicRotationCurve, SteppedKeyframeCurve, WideCubicKeyframeCurve,
    WideLinearKeyframeCurve, WideSteppedKeyframeCurve,
};
use bevy::animation::{VariableCurve, animated_field};
use bevy::math::curve::{ConstantCurve, Interval, UnevenSampleAutoCurve};
use bevy::prelude::*;
use bevy::reflect::Reflectable;
use hitchless::model::{Channel, Interpolation, Property};

/// `None` if it has no usable keys.
pub(super) fn curve(channel: &Channel) -> Option<VariableCurve> {
    let (times, values) = (channel.times.iter().copied(), &channel.values[..]);
    let cubic = channel.interpolation == Interpolation::CubicSpline;
    // Bevy's curves need two keys.
    let only = (times.len() == 1).then(|| {
        let width = values.len() / if cubic { 3 } else { 1 };
        &values[if cubic { width } else { 0 }..][..width]
    });
    let vectors = || values.chunks_exact(3).map(Vec3::from_slice);
    let quaternions = || values.chunks_exact(4).map(Quat::from_slice);
    macro_rules! animate {
        ($field:expr, $type:ty, $keys:expr, $spline:expr) => {
            match (only, channel.interpolation) {
                (Some(key), _) => {
                    of($field, ConstantCurve::new(Interval::EVERYWHERE, <$type>::from_slice(key)))
                }
                (_, Interpolation::CubicSpline) => of($field, $spline.ok()?),
                (_, Interpolation::Step) => {
                    of($field, SteppedKeyframeCurve::new(times.zip($keys)).ok()?)
                }
                _ => of($field, UnevenSampleAutoCurve::new(times.zip($keys)).ok()?),
            }
        };
    }
    Some(match channel.property {
        Property::Position => animate!(
            animated_field!(Transform::translation),
            Vec3,
            vectors(),
            CubicKeyframeCurve::new(times, vectors())
        ),
        Property::Scale => animate!(
            animated_field!(Transform::scale),
            Vec3,
            vectors(),
            CubicKeyframeCurve::new(times, vectors())
        ),
        Property::Rotation => animate!(
            animated_field!(Transform::rotation),
            Quat,
            quaternions(),
            CubicRotationCurve::new(times, quaternions().map(Vec4::from))
        ),
        Property::Weights if !values.is_empty() => {
            let weights = values.iter().copied();
            match (only, channel.interpolation) {
                (Some(key), _) => VariableCurve::new(WeightsCurve(ConstantCurve::new(
                    Interval::EVERYWHERE,
                    key.to_vec(),
                ))),
                (_, Interpolation::CubicSpline) => VariableCurve::new(WeightsCurve(
                    WideCubicKeyframeCurve::new(times, weights).ok()?,
                )),
                (_, Interpolation::Step) => VariableCurve::new(WeightsCurve(
                    WideSteppedKeyframeCurve::new(times, weights).ok()?,
                )),
                _ => VariableCurve::new(WeightsCurve(
                    WideLinearKeyframeCurve::new(times, weights).ok()?,
                )),
            }
        }
        _ => return None,
    })
}

fn of<P, C>(property: P, curve: C) -> VariableCurve
where
    P: AnimatableProperty + Clone,
    C: Curve<P::Property> + std::fmt::Debug + Clone + Reflectable,
{
    VariableCurve::new(AnimatableCurve::new(property, curve))
}
