//! Each form of picture that a message can hold, against the pixels that it was made from.

use crate::support::{Folder, tools};

/// The recording, and its topics of depths or of colours.
fn pictures(has_depths: bool) -> (Folder, Vec<String>) {
    let folder = Folder::new();
    tools::python("picture_messages.py", &[folder.path("").to_str().unwrap()]);
    let names = folder.names().into_iter();
    let mut topics = Vec::from_iter(names.filter_map(|it| Some(it.strip_suffix(".npy")?.into())));
    let is_depth = |topic: &str| {
        ["mono16", "16UC1", "32FC1"]
            .iter()
            .any(|it| topic.contains(it))
    };
    topics.retain(|topic: &String| is_depth(topic) == has_depths);
    (folder, topics)
}

#[test]
fn pictures_in_messages_have_the_colours_that_they_were_made_from() {
    let (folder, topics) = pictures(false);
    assert_eq!(topics.len(), 60);
    for topics in topics.chunks(15) {
        let inputs = topics.join(" pictures.mcap#");
        folder.syncview(&format!("tensors pictures.mcap#{inputs} -y -o out"));
        // Away from its edges, even Bayer keeps 16 bits of a gradient.
        folder.numpy(&format!(
            "shown = zip({topics:?}, out('video')[0].transpose(0, 2, 3, 1))
            errors = {{name: abs(it - np.load(name + '.npy')) for name, it in shown}}
            wrong = [name for name, it in errors.items() if it.max() > 0.02]
            deep = [name for name in errors if '16' in name]
            wrong += [name for name in deep if errors[name][2:-2, 2:-2].max() > 1e-4]
            assert not wrong, wrong"
        ));
    }
}

#[test]
fn a_list_that_grows_is_warned_of_with_a_cure_that_works() {
    let (folder, _) = pictures(false);
    let warning = folder.report("sets pictures.mcap#growing");
    let cure = "3 items in \"arms.0.joints\", of which 1 have columns; \
                the names arms,arms.0.joints.2 stand for them all";
    assert!(warning.contains(cure), "{warning}");

    let cured = "sets pictures.mcap#growing --columns 0=arms,arms.0.joints.2";
    assert!(!folder.report(cured).contains("warning"));
    let last = folder.json(cured).pop().unwrap();
    let values = last["inputs"][0]["values"].as_array().unwrap();
    let numbers = Vec::from_iter(values.iter().filter_map(|value| value.as_f64()));
    assert_eq!(numbers, [1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn depths_in_messages_keep_their_values() {
    let (folder, topics) = pictures(true);
    assert_eq!(topics.len(), 10);
    let mut words = String::from("tensors -o out pictures.mcap#PNG");
    for (number, topic) in (1..).zip(&topics) {
        words += &format!(" pictures.mcap#{topic} --channels {number}=depth");
    }
    folder.syncview(&words);
    folder.numpy(&format!(
        "shown = {{name: out(f'input{{n}}')[0, 0] for n, name in enumerate({topics:?}, 1)}}
        is_right = lambda name: np.allclose(shown[name], np.load(name + '.npy'), 1e-6, 0, True)
        wrong = [name for name in shown if not is_right(name)]
        assert not wrong, wrong"
    ));
}
