//! Packing geometry as an engine asks.

use std::sync::Arc;

use hitchless_core::testkit::{Recorded, Sim};
use hitchless_core::*;

struct Packed(Mesh);

impl Asset for Packed {
    type Settings = MeshSettings;
}

struct Fixed(MeshData);

impl Loader for Fixed {
    type Asset = Packed;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, settings: &MeshSettings) -> Result<Packed> {
        ctx.upload_mesh(self.0.clone(), settings).await.map(Packed)
    }
}

fn pack(data: MeshData, settings: MeshSettings) -> Result<Arc<Packed>> {
    Sim::new(0, Streamer::builder().loader(Fixed(data)))
        .assets()
        .request("mesh")
        .settings(settings)
        .load()
        .wait()
}

fn words<T: bytemuck::Pod>(buffer: &Buffer) -> Vec<T> {
    buffer
        .gpu::<Recorded>()
        .unwrap()
        .bytes
        .chunks(size_of::<T>())
        .map(bytemuck::pod_read_unaligned)
        .collect()
}

fn line() -> MeshData {
    MeshData::new(Topology::Lines, vec![[1.0, -2.0, 3.0], [-4.0, 5.0, 6.0]])
        .with(Attribute::TexCoord(0), vec![[7.0, 8.0], [9.0, 10.0]])
}

#[test]
fn by_default_a_mesh_is_interleaved_with_narrow_indices_and_no_cpu_copy() {
    let mesh = &pack(line().with_indices(vec![1, 0, 1]), MeshSettings::default()).unwrap().0;
    assert_eq!(words::<f32>(&mesh.vertices), [1.0, -2.0, 3.0, 7.0, 8.0, -4.0, 5.0, 6.0, 9.0, 10.0]);
    let (uv, indices) =
        (mesh.stream(&Attribute::TexCoord(0)).unwrap(), mesh.indices.as_ref().unwrap());
    assert_eq!((uv.offset, uv.stride, uv.format), (12, 20, VertexFormat::Float32x2));
    assert_eq!(
        (indices.format, indices.count, words::<u16>(&indices.buffer)),
        (IndexFormat::U16, 3, vec![1, 0, 1, 0])
    );
    assert_eq!(mesh.bounds, [[-4.0, -2.0, 3.0], [1.0, 5.0, 6.0]]);
    assert!(mesh.data.is_none());
}

#[test]
fn an_engine_gets_exactly_the_attributes_order_and_index_width_that_it_asks_for() {
    let settings = MeshSettings::default()
        .with_attributes([Attribute::Color(0), Attribute::Position])
        .with_interleaved(false)
        .with_index_format(IndexFormat::U32)
        .with_keep_data(true);
    let mesh = &pack(line(), settings).unwrap().0;
    assert_eq!(
        words::<f32>(&mesh.vertices),
        [&[1.0; 8][..], &[1.0, -2.0, 3.0, -4.0, 5.0, 6.0]].concat()
    );
    assert_eq!(
        mesh.layout.iter().map(|s| (s.offset, s.stride)).collect::<Vec<_>>(),
        [(0, 16), (32, 12)]
    );
    assert_eq!(words::<u32>(&mesh.indices.as_ref().unwrap().buffer), [0, 1]);
    assert_eq!(mesh.data.as_deref(), Some(&line()));
}

#[test]
fn joints_become_integers() {
    let data = line().with(Attribute::Joints(0), vec![[0.0, 1.0, 2.0, 300.0]; 2]);
    let mesh =
        &pack(data, MeshSettings::default().with_attributes([Attribute::Joints(0)])).unwrap().0;
    assert_eq!(words::<u16>(&mesh.vertices), [0, 1, 2, 300, 0, 1, 2, 300]);
}

#[test]
fn index_65535_needs_wide_indices() {
    let positions: Vec<[f32; 3]> = (0..65_536).map(|n| [n as f32; 3]).collect();
    let data = MeshData::new(Topology::LineStrip, positions.clone()).with_indices(vec![0, 65_535]);
    let mesh = &pack(data.clone(), MeshSettings::default()).unwrap().0;
    assert_eq!(words::<u32>(&mesh.indices.as_ref().unwrap().buffer), [0, 65_535]);
    assert_eq!(words::<[f32; 3]>(&mesh.vertices), positions);
    let narrow = pack(data, MeshSettings::default().with_index_format(IndexFormat::U16));
    assert_eq!(narrow.err().unwrap().kind(), ErrorKind::TooLarge);
}

#[test]
fn a_broken_mesh_is_refused() {
    let uneven = line().with(Attribute::Normal, vec![[0.0; 3]]);
    for data in
        [MeshData::default(), line().with_indices(vec![2]), line().with_indices(vec![]), uneven]
    {
        assert_eq!(pack(data, MeshSettings::default()).err().unwrap().kind(), ErrorKind::Malformed);
    }
}

#[test]
fn a_mesh_that_the_engine_uploads_itself_is_checked_and_kept_as_it_is() {
    let settings = MeshSettings::default().with_upload(false);
    let mesh = &pack(line().with_indices(vec![1, 0]), settings.clone()).unwrap().0;
    assert_eq!(mesh.data.as_deref(), Some(&line().with_indices(vec![1, 0])));
    assert_eq!((mesh.vertices.size(), mesh.bounds[0]), (0, [-4.0, -2.0, 3.0]));
    let error = pack(line().with_indices(vec![1, 2]), settings).err().unwrap();
    assert_eq!(error.cause(), "an index is 2, and there are only 2 vertices");
}
