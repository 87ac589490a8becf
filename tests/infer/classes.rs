//! A classifier's best classes, from models that give constants.

use serde_json::{Value, json};

use crate::{cameras, results};

/// A graph that gives these scores for any picture.
fn classifier([first, second, third]: [f32; 3]) -> String {
    format!(
        "(float[1,3,4,4] x) => (float[1,3] y) {{
            y = Constant<value=float[1,3] {{{first}, {second}, {third}}}>()
        }}"
    )
}

#[track_caller]
fn assert_score(class: &Value, expected: f64) {
    let score = class["score"].as_f64().unwrap();
    assert!((score - expected).abs() < 1e-5, "{class}, not {expected}");
}

#[test]
fn classes_are_ranked_probabilities_with_their_names() {
    let folder = cameras();
    folder.write("names.txt", "low\n\"high\"\nmiddle\n");
    let probabilities = [0.1, 0.6, 0.3];
    // A softmax turns these into the same probabilities.
    let logits = [2.0_f32, 12.0, 6.0].map(|weight| weight.ln() - 3.0);

    for scores in [logits, probabilities] {
        let arguments = "a.mkv b.mkv --offset 0=1f --top 2 --class-names names.txt";
        let sets = results(&folder, &classifier(scores), arguments);

        // Input 0 is missing from the first set, and so has no classes there.
        let classes = sets[0]["classes"].as_array().unwrap();
        let identify = |class: &Value| json!([class["input"], class["class"], class["label"]]);
        let found: Vec<Value> = classes.iter().map(identify).collect();
        assert_eq!(found, [json!([1, 1, "\"high\""]), json!([1, 2, "middle"])]);
        assert_score(&classes[0], 0.6);
        assert_score(&classes[1], 0.3);
        assert_eq!(sets[1]["classes"].as_array().unwrap().len(), 4);
    }
}

#[test]
fn a_model_with_no_batch_axis_classifies_each_camera() {
    // With three cameras and three classes, the one axis could be mistaken for the other.
    let graph = "(float[3,4,4] x) => (float[3] y) {
        y = Constant<value=float[3] {0.1, 0.2, 0.7}>()
    }";

    let sets = results(&cameras(), graph, "a.mkv b.mkv c.mkv --top 1");

    let best = |input: usize| json!({"input": input, "class": 2, "score": 0.7});
    assert_eq!(sets[0]["classes"], json!([0, 1, 2].map(best)));
}

#[test]
fn the_kind_of_scores_can_be_named_where_a_guess_would_be_wrong() {
    let folder = cameras();

    // These logits look like probabilities. Their softmax is 1/4, 1/4 and 1/2.
    let graph = classifier([0.0, 0.0, 2.0_f32.ln()]);
    let sets = results(&folder, &graph, "a.mkv --scores logits");
    assert_score(&sets[0]["classes"][0], 0.5);

    // These scores look like logits.
    let graph = classifier([1.0, 2.0, 3.0]);
    let sets = results(&folder, &graph, "a.mkv --scores as-is");
    assert_score(&sets[0]["classes"][0], 3.0);
}
