use hitchless_core::*;

use crate::script::{Script, sim, sim_with};

fn error_of(files: &[(&str, &str)]) -> Error {
    sim(files).assets().load::<Script>(files[0].0).wait().unwrap_err()
}

#[test]
fn an_error_names_the_file_the_cause_and_who_asked() {
    let error = error_of(&[("a.s", "need b.s"), ("b.s", "need c.s"), ("c.s", "dance")]);
    assert_eq!(
        (error.kind(), error.path(), error.cause()),
        (ErrorKind::Malformed, "c.s", "cannot dance")
    );
    assert_eq!(error.to_string(), "c.s: cannot dance (asked for by b.s, from a.s)");
}

#[test]
fn a_failed_dependency_is_a_problem_unless_the_request_is_strict() {
    let mut sim = sim(&[("a.s", "depend b.s"), ("b.s", "depend gone.s")]);
    let (lenient, strict) =
        (sim.assets().load::<Script>("a.s"), sim.assets().request::<Script>("a.s").strict().load());
    sim.run_until_idle();
    let message = "gone.s: no such file (asked for by b.s, from a.s)";
    assert!(lenient.is_ready());
    assert_eq!(lenient.problems().iter().map(Error::to_string).collect::<Vec<_>>(), [message]);
    assert!(strict.state() == State::Failed && strict.get().is_none());
    assert_eq!(strict.wait().unwrap_err().to_string(), message);
    assert_eq!(sim.source.reads("a.s"), 1);
}

#[test]
fn a_panic_in_a_loader_fails_that_asset_only() {
    let mut sim = sim(&[("a.s", "texture 8 8; panic"), ("b.s", "")]);
    let [a, b] = ["a.s", "b.s"].map(|path| sim.assets().load::<Script>(path));
    sim.run_until_idle();
    assert_eq!(a.error().unwrap().to_string(), "a.s: the loader panicked: on purpose");
    assert!(b.is_ready());
    assert_eq!(sim.uploader.live_objects(), 0);
}

#[test]
fn a_cycle_fails_every_asset_on_it_and_names_the_way_round() {
    for verb in ["depend", "need"] {
        let texts = ["b.s", "c.s", "a.s"].map(|next| format!("{verb} {next}"));
        let error = error_of(&[("a.s", &texts[0]), ("b.s", &texts[1]), ("c.s", &texts[2])]);
        assert_eq!(
            (error.kind(), error.cause()),
            (ErrorKind::Cycle, "it depends on itself: c.s -> a.s -> b.s -> c.s")
        );
        assert_eq!(error_of(&[("a.s", &texts[2])]).cause(), "it depends on itself: a.s -> a.s");
    }
}

#[test]
fn a_failed_asset_can_be_asked_for_again_with_what_it_needs() {
    let sim = sim(&[("a.s", "need b.s")]);
    let held = [sim.assets().load::<Script>("a.s"), sim.assets().load::<Script>("b.s")];
    assert!(held[0].wait().is_err());
    sim.source.insert("b.s", "value 2");
    assert_eq!(sim.assets().load::<Script>("a.s").wait().unwrap().value, 2);
    assert_eq!(held[0].state(), State::Failed);
}

#[test]
fn a_failure_of_the_uploader_at_any_step_fails_the_asset_and_leaks_nothing() {
    for step in [Step::Create, Step::Write, Step::Seal] {
        let mut sim = sim(&[("a.s", "need b.s"), ("b.s", "texture 64 64; texture 8 8; buffer 64")]);
        sim.uploader.fail_once(step, "b.s");
        let a = sim.assets().load::<Script>("a.s");
        sim.run_until_idle();
        assert_eq!(
            a.error().unwrap().to_string(),
            format!("b.s: {} failed (asked for by a.s)", step.name())
        );
        assert_eq!((sim.uploader.live_objects(), sim.streamer.stats().in_flight_bytes), (0, 0));
    }
}

#[test]
fn what_no_graphics_api_takes_never_reaches_the_uploader() {
    for text in ["texture 0 4", "buffer 0", "buffer 6", "texture 4 4 0"] {
        let sim = sim(&[("a.s", text)]);
        assert_eq!(
            sim.assets().load::<Script>("a.s").wait().unwrap_err().kind(),
            ErrorKind::Malformed
        );
        assert!(sim.uploader.calls().is_empty());
    }
}

#[test]
fn a_path_that_leaves_the_root_is_refused_and_nothing_is_read() {
    for path in [
        "../a.s",
        "x/../../a.s",
        "/a.s",
        "\\\\host\\a.s",
        "C:\\a.s",
        "c:a.s",
        "./C:/a.s",
        "x/../\u{212a}:a.s",
        "https://example.com/a.s",
    ] {
        let sim = sim(&[("a.s", ""), (path, "")]);
        let error = sim.assets().load::<Script>(path).wait().unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::BadPath, path));
        assert_eq!(sim.source.reads(path) + sim.source.reads("a.s"), 0);
    }
}

#[test]
fn input_past_a_limit_is_refused_by_the_limit_s_name() {
    let limits = Limits::default().with_file_bytes(40).with_decoded_bytes(1000);
    let long = " ".repeat(41);
    let files = [("long.s", long.as_str()), ("greedy.s", "reserve 600; reserve 600")];
    let (sim, _) = sim_with(0, Streamer::builder().limits(limits), &files);
    let message = |path| sim.assets().load::<Script>(path).wait().unwrap_err().to_string();
    assert_eq!(message("long.s"), "long.s: the file's size is 41, past the limit file_bytes of 40");
    assert_eq!(
        message("greedy.s"),
        "greedy.s: the decoded size is 1200, past the limit decoded_bytes of 1000"
    );
}

#[test]
fn a_type_with_no_loader_is_an_error() {
    let error = sim(&[("a.s", "")]).assets().load::<String>("a.s").wait().unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.cause().contains("String"), "{error}");
}
