//! Runs a random program on several engines, in random layouts, and compares the results.

use tensorlift::{Backend, Constant, Engine, Math, View};

use super::{
    choices::Choices,
    naive::Array,
    program::{Program, Style},
    storage::Storage,
};

/// An engine for each back end, the interpreter first, with different thread counts.
pub fn engines(math: Math) -> Vec<Engine> {
    let engine =
        |(index, backend)| Engine::builder().backend(backend).math(math).threads(1 + index % 3).build().unwrap();
    Backend::available().enumerate().map(engine).collect()
}

/// Every engine must give the bits of the naive reference, or of the interpreter where float sums may round.
pub fn check(choices: &mut Choices, style: Style, engines: &[Engine]) -> Result<(), String> {
    let Program { mut graph, inputs, items, .. } = Program::random(choices, style, &engines[0]);
    let mut results = vec![items[items.len() - 1].clone()];
    results.extend((0..choices.pick(&[0, 0, 1, 2])).map(|_| choices.pick(&items)));
    results.iter().for_each(|result| graph.output(result.node).unwrap());

    let layouts: Vec<_> = inputs.iter().map(|input| choices.layout(&input.array.shape)).collect();
    let stored: Vec<_> =
        inputs.iter().zip(&layouts).map(|(input, layout)| Storage::new(&input.array, layout)).collect();
    let result_layouts: Vec<_> = results.iter().map(|result| choices.layout(&result.array.shape)).collect();
    let alike = |a: &Array, b: &Array| a.dtype == b.dtype && a.shape == b.shape;
    let in_place: Vec<_> = results
        .iter()
        .map(|result| inputs.iter().position(|input| alike(&input.array, &result.array) && choices.one_in(3)))
        .collect();

    let mut wanted: Vec<Array> = results.iter().map(|result| (*result.array).clone()).collect();
    for (turn, engine) in engines.iter().enumerate() {
        let output = |index: usize| match in_place[index] {
            Some(input) => Storage::new(&inputs[input].array, &result_layouts[index]),
            None => Storage::blank(wanted[index].dtype, &result_layouts[index]),
        };
        let mut outputs: Vec<_> = (0..results.len()).map(output).collect();
        let view = |index| {
            in_place.iter().position(|&input| input == Some(index)).map_or(stored[index].view(), View::in_place)
        };
        let views: Vec<_> = (0..inputs.len()).map(view).collect();
        let context = |fault: String| {
            format!("{engine:?}: {fault}\n{graph}inputs {layouts:?}\noutputs {result_layouts:?}\nin place {in_place:?}")
        };
        engine
            .run(&graph, &views, &mut outputs.iter_mut().map(Storage::view_mut).collect::<Vec<_>>())
            .map_err(|error| context(error.to_string()))?;

        let got: Vec<_> = outputs.iter().map(Storage::array).collect();
        if turn == 0 && !style.is_exact {
            wanted.clone_from(&got);
        }
        for (output, (got, want)) in got.iter().zip(&wanted).enumerate() {
            let differs =
                |(a, b): (&Constant, &Constant)| a != b && !(a.get::<f64>().is_nan() && b.get::<f64>().is_nan());
            if let Some(at) = got.values.iter().zip(&want.values).position(differs) {
                return Err(context(format!(
                    "output {output} has {:?} at {at}, not {:?}",
                    got.values[at], want.values[at]
                )));
            }
        }
    }
    Ok(())
}
