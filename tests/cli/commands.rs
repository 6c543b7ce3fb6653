//! `eval`, `bench`, `explain`, and the REPL on a pipe.

use serde_json::Value;
use tensorlift::Backend;

use crate::{
    Folder,
    any_file::safetensors,
    files::{floats, npy},
};

/// A folder that holds `x.npy`, with 1 and 2.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("x.npy", npy(1, "'<f4'", "False", "(2,)", &floats(&[1.0, 2.0])));
    folder
}

#[test]
fn every_back_end_gives_the_same_answer() {
    let folder = folder();
    for backend in Backend::ALL {
        let run = folder.run(&["eval", "-i", "x=x.npy", "--backend", backend.name(), "--threads", "3", "--", "-x * 2"]);
        match backend.resolve() {
            Ok(_) => assert_eq!(run.printed(), "[-2. -4.]"),
            Err(_) => run.assert_fails(1, backend.name()),
        }
    }
}

#[test]
fn several_results_are_numbered() {
    let folder = folder();
    for file in ["y.safetensors", "y.npz"] {
        assert_eq!(folder.run(&["eval", "x[::-1], 7, x[:0]", "-i", "x=x.npy", "-o", file]).printed(), "");
        assert_eq!(folder.run(&["eval", "concat([out0 * out1, out2])", "-i", file]).printed(), "[14.  7.]");
    }
}

#[test]
fn bad_usage_exits_with_2_and_bad_input_with_1() {
    let folder = folder();
    for (args, status, cause) in [
        (&["eval"][..], 2, "required"),
        (&["eval", "1", "-f", "p.tl"], 2, "cannot be used with"),
        (&["eval", "1", "--backend", "gpu"], 2, "cranelift"),
        (&["eval", "1", "--threads", "0"], 2, "1..=1024"),
        (&["explain", "1", "--stage", "llvm"], 2, "clif"),
        (&["eval", "1 +"], 1, "^"),
        (&["eval", " "], 1, "empty"),
        (&["eval", "-f", "absent.tl"], 1, "absent.tl"),
        (&["eval", "x", "-i", "x=absent.npy"], 1, "absent.npy"),
        (&["eval", "x", "-i", "x.npy"], 1, "-i x=x.npy"),
        (&["eval", "x", "-i", "x=x.npy", "-i", "x=x.npy"], 1, "both"),
        (&["eval", "1", "-o", "y.csv"], 1, ".safetensors"),
        (&["eval", "1", "-o", "absent/y.npy"], 1, "absent/y.npy"),
        (&["eval", "1, 2", "-o", "y.npy"], 1, "one array"),
        (&["eval", "y = 1", "-o", "y.npy"], 1, "no result"),
        (&["bench", "randn(n) + 1"], 1, "--sweep"),
        (&["bench", "1", "--max-elements", "4"], 2, "--sweep"),
        (&["bench", "nope", "--sweep", "--chart", "absent/c.svg"], 1, "absent/c.svg"),
        (&["bench", "nope", "--chart", "c.svg"], 1, "unknown name"),
        (&["bench", "1", "--sweep"], 1, "use n"),
        (&["bench", "x", "-i", "x=x.npy", "--chart", "x.npy"], 1, ".svg"),
    ] {
        folder.run(args).assert_fails(status, cause);
    }
    assert_eq!(folder.names(), ["x.npy"]);
}

#[test]
fn an_unsupported_tensor_blocks_only_its_own_use() {
    let header = r#"{"model.0.w": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]},
        "\u001b[31m": {"dtype": "U8", "shape": [1], "data_offsets": [1, 2]},
        "q": {"dtype": "F8_E5M2", "shape": [1], "data_offsets": [2, 3]}}"#;
    let folder = Folder::new();
    folder.write("lr=1.safetensors", safetensors(header, &[5, 6, 7]));
    assert_eq!(folder.run(&["eval", "model.0.w + 1", "-i", "lr=1.safetensors"]).printed(), "[6]");
    folder.run(&["eval", "q", "-i", "lr=1.safetensors"]).assert_fails(1, "F8_E5M2");
    let variables = folder.feed(&["-i", "lr=1.safetensors"], ":vars").printed();
    assert!(variables.contains("[31m") && !variables.contains('\x1b'), "{variables}");
}

#[test]
fn a_program_file_means_the_same_however_it_was_saved() {
    let folder = folder();
    let text = "# scaled, à la NumPy\ny = (x *\n\t3)\n\ny + 1\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<_> = text.chars().map(|letter| letter as u8).collect();
    for bytes in [text.as_bytes(), text.trim_end().as_bytes(), windows.as_bytes(), &utf16, &latin1] {
        folder.write("p.tl", bytes);
        assert_eq!(folder.run(&["eval", "-f", "p.tl", "-i", "x=x.npy"]).printed(), "[4. 7.]");
    }
    assert_eq!(folder.feed(&["eval", "-f", "-", "-i", "x=x.npy"], text).printed(), "[4. 7.]");
    assert_eq!(folder.feed(&["-i", "x=x.npy"], &windows).printed(), "[4. 7.]");
    folder.write("p.tl", "\u{feff}y = 1\r\ny + nope\r\n");
    folder.run(&["eval", "-f", "p.tl"]).assert_fails(1, "p.tl:2:5");
}

#[cfg(unix)]
#[test]
fn an_output_may_replace_an_input_and_keeps_its_permissions() {
    let script = "umask 027; chmod 664 x.npy; ln -s x.npy link.npy
        tensorlift eval 'x[::-1] + 1' -i x=x.npy -o link.npy && tensorlift eval 1 -o new.npy
        cat x.npy | tensorlift eval x -i x=/dev/stdin; ls -l link.npy new.npy x.npy | cut -c1-10 | sed s/^l.*/link/";
    assert_eq!(folder().shell(script).printed(), "[3. 2.]\nlink\n-rw-r-----\n-rw-rw-r--");
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_folder_as_it_was() {
    let folder = folder();
    let before = folder.read("x.npy");
    folder.shell("ulimit -f 8; tensorlift eval 'ones(100000)' -o x.npy").assert_fails(1, "cannot write \"x.npy\"");
    folder.run(&["eval", "bf16([1, 2])", "-o", "x.npy"]).assert_fails(1, "no bf16");
    assert_eq!((folder.read("x.npy"), folder.names()), (before, vec!["x.npy".into()]));
}

#[test]
fn a_closed_pipe_is_no_error() {
    for args in [&["eval", "arange(5)"][..], &["explain", "exp(ones(5))"], &["bench", "--json", "ones(5) + 1"]] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = folder().command(crate::BINARY).current_dir(".").args(args).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
    }
}

#[test]
fn bench_prints_an_object_for_each_back_end() {
    let bench = |args: &[&str]| -> Vec<Value> { serde_json::from_str(&folder().run(args).printed()).unwrap() };
    let rows = bench(&["bench", "--json", "--threads", "2", "x = ones(8, 8); softmax(x * 2)"]);
    assert_eq!(rows.len(), Backend::available().count());
    for (row, backend) in rows.iter().zip(Backend::available()) {
        assert!(row["backend"] == backend.name() && row["threads"] == 2 && row["kernels"] == 1, "{row}");
        assert!(row["compile_ns"].as_u64() > Some(0) && row["run_ns"].as_u64() > Some(0), "{row}");
    }

    let sizes = |program| {
        let rows = bench(&["bench", "--json", "--backend", "interp", "--sweep", "--max-elements", "16", program]);
        rows.iter().map(|row| row["elements"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(sizes("exp(randn(3, 5))"), [1, 4, 16]);
    assert_eq!(sizes("softmax(randn(3, 8) + ones(8))"), [8, 16]);
    assert_eq!(sizes("softmax(randn(n).reshape(-1, 4))"), [4, 16]);
    assert_eq!(sizes("x = randn(n, n); x @ x"), [1, 16]);
}

#[test]
fn a_chart_keeps_the_program_as_text() {
    let folder = Folder::new();
    let program = "x = arange(n); (x < 3) & (x > 1) # </text>\x1b";
    let table = folder.run(&["bench", "--chart", "c.svg", "--max-elements", "4", program]).printed();
    assert!(table.contains("same bits"), "{table}");
    let svg = String::from_utf8(folder.read("c.svg")).unwrap();
    assert!(svg.contains(r"(x &lt; 3) &amp; (x &gt; 1) # &lt;/text&gt;\u{1b}<"), "{svg}");
    assert_eq!(svg.matches("<polyline").count(), Backend::available().count() + 1);
}

#[test]
fn explain_shows_made_arrays_as_inputs_and_picks_stages() {
    let explain = |args: &[&str]| folder().run(&[&["explain", "ones(4) * sqrt(f32(4))"], args].concat()).printed();
    let folded = explain(&["--stage", "folded"]);
    assert_eq!(folded, "%0: f32 = input(0)\n%1: f32 = mul(%0, 2.0)\nreturn %1");
    assert!(explain(&["--stage", "asm", "--backend", "interp"]).contains("the interpreter compiles nothing"));
    let all = explain(&[]);
    assert!(all.contains(&folded) && all.contains("sqrt") && all.contains("== assembly =="), "{all}");
}

#[test]
fn a_piped_repl_reports_errors_and_goes_on() {
    let entries = "x = i32([1,\n2])\nx = x + 1; nope\nx\nx = take(x, [5])\n:nope\n:backend interp\n_ * 2\n:quit\n9\n";
    let run = Folder::new().feed(&[], entries);
    assert_eq!(run.stdout, "[1 2]\ninterp\n[2 4]\n");
    assert_eq!((run.status, run.stderr.matches("error: ").count()), (Some(1), 3), "{}", run.stderr);
}

#[test]
fn each_repl_command_answers() {
    for (entry, expected) in [
        (":help", ":explain [STAGE] CODE"),
        (":help gelu", "Within 6 ULP"),
        ("np.arcsin?", "asin(x)"),
        (":help functions", "layer_norm"),
        (":time y = x + 1\ny", "with 1 kernel compiled\n[2. 3.]"),
        (":bench exp(x)", "speed-up"),
        (":explain graph exp(x)", "exp(%0)"),
        (":plot x / (x - 1)", "infinite: 1 value"),
        (":hist f64([-1e308, 1e308])", "-1.00e308"),
        (":threads 3\n:math libm\n:threads", "3 threads\nlibm\n3 threads"),
        ("-x\n-x\n:cache", "compiles: 1,"),
        ("-x\n:cache clear", "entries: 0 "),
    ] {
        let printed = folder().feed(&["-i", "x=x.npy"], entry).printed();
        assert!(printed.contains(expected), "{entry} printed {printed}");
    }
}

#[test]
fn ipythons_commands_point_to_ours() {
    Folder::new().feed(&[], "%timeit 1 + 1").assert_fails(1, ":time CODE");
}

#[test]
fn archives_behave_as_in_numpy() {
    let program = "np.savez('one.npz', w=[1]); np.savez('two.npz', [2], [3]); d = load('two.npz')
        load('one.npz')['w'], d.keys(), d['arr_1']";
    assert_eq!(Folder::new().run(&["eval", program]).printed(), "([1], ['arr_0', 'arr_1'], [3])");
}

#[test]
fn bench_says_when_work_is_left_out() {
    for (program, notes) in [("x / x.sum().item()", 1), ("x[x > 0]", 1), ("x / x.sum()", 0), ("x * float(x[0])", 0)] {
        let run = folder().run(&["bench", "--json", "--backend", "interp", "-i", "x=x.npy", program]);
        assert_eq!((run.status, run.stderr.matches("note: ").count()), (Some(0), notes), "{program}");
    }
}

#[cfg(unix)]
#[test]
fn an_output_follows_links_to_a_file_that_is_not_there_yet() {
    let script = "mkdir d; ln -s d/next.npy y.npy; ln -s end.npy d/next.npy; tensorlift eval 7 -o y.npy
        test -L y.npy && test -L d/next.npy && tensorlift eval x -i x=d/end.npy";
    assert_eq!(Folder::new().shell(script).printed(), "7");
}

#[cfg(target_os = "linux")]
#[test]
fn a_list_too_long_for_memory_is_an_error() {
    for program in ["len([0] * 8000000)", "len(zeros(8000000).tolist())", "len(list(zeros(8000000)))"] {
        let run = Folder::new().shell(&format!("ulimit -v 200000; tensorlift eval --threads 1 '{program}'"));
        run.assert_fails(1, "cannot allocate");
    }
}

/// Reading each entry afresh at every line would take minutes.
#[test]
fn a_piped_entry_may_have_very_many_lines() {
    let entries = format!("len([\n{}])\n1 \\\n{}+ 1\n", "[\n1,\n2\n],\n".repeat(50_000), "+ 1 \\\n".repeat(50_000));
    assert_eq!(Folder::new().feed(&[], &entries).printed(), "50000\n50002");
}
