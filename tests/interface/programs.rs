use kernel_test::prelude::*;

#[kernel_test(source = "kernels/interface/includes.cl", global = 1, include = ["kernels/interface/headers"], options = opt)]
fn includes(
    #[values(("", 21), ("-DCOMPUTED", 321))] (opt, sum): (&str, i32),
    #[result(len = 2)] y: &mut [i32],
) {
    y.copy_from_slice(&[sum, 11]);
}

#[kernel_test(source = ["kernels/interface/includes.cl"], kernel = "includes", global = 1, options = ["-I kernels/interface/headers", "-w"])]
fn include_by_option(#[result(len = 2)] y: &mut [i32]) {
    y.copy_from_slice(&[21, 11]);
}

fn unwrap_borrowed(text: &str) -> String {
    text.replace("R\"(", "").replace(")\"", "")
}

#[allow(clippy::needless_pass_by_value)]
fn keep_owned(text: String) -> String {
    text + "\n"
}

#[kernel_test(
    source = [
        Source::text(format!("#define HALF {}", scale / 2.0)),
        Source::file("kernels/interface/wrapped.opencl").map(unwrap_borrowed).map(keep_owned).map(|text| text.replace("y[0]", "*y")),
        "kernels/saxpy.cl",
    ],
    global = 1,
)]
fn wrapped(
    #[values(1.5)]
    #[define(SCALE)]
    scale: f32,
    #[values(true)]
    #[define(ON)]
    on: bool,
    #[init("(HALF + 2)")]
    #[define(WORD)]
    word: &str,
    #[result(len = 1)] y: &mut [f32],
) {
    y[0] = 1.5 * 2.75;
}

#[kernel_test(source = Source::spirv("kernels/interface/increment.spv"), global = 4, args(y))]
fn increment(
    #[init(0..4)]
    #[result]
    y: &mut [u32],
) {
    y.copy_from_slice(&[1, 2, 3, 4]);
}

#[kernel_test]
fn a_binary_builds_again(device: &Device) -> Result {
    let file = std::env::temp_dir().join(format!("kernel-test-{}.bin", std::process::id()));
    std::fs::write(
        &file,
        &device.program("kernels/saxpy.cl").build()?.binaries()?[0],
    )?;
    let program = device.program(Source::binary(&file)).build();
    std::fs::remove_file(file)?;
    let (x, y) = (device.input(&[1.0f32])?, device.in_out(&[1.0f32])?);
    program?
        .kernel("saxpy")?
        .global(1)
        .run((1, 2.0f32, &x, &y))?;
    assert_results_eq!(y.read()?, [3.0]);
    Ok(())
}

#[kernel_test]
fn a_file_that_changes_is_built_again(device: &Device) -> Result {
    let folder = format!("{}/changes-{}", env!("CARGO_TARGET_TMPDIR"), device.label());
    std::fs::create_dir_all(&folder)?;
    for (in_header, in_kernel) in [(1, 10), (1, 10), (2, 10), (2, 20)] {
        let kernel = format!(
            "#include \"part.h\"\nkernel void k(global int *y) {{ *y = PART + {in_kernel}; }}"
        );
        std::fs::write(format!("{folder}/k.cl"), kernel)?;
        std::fs::write(
            format!("{folder}/part.h"),
            format!("#define PART {in_header}"),
        )?;
        let y = device.output::<i32>(1)?;
        let program = device.program(format!("{folder}/k.cl")).build()?;
        program.kernel("k")?.global(1).run(&y)?;
        assert_eq!(y.read()?, [in_header + in_kernel]);
    }
    Ok(())
}
