use crate::ARGUMENTS;
use kernel_test::Kind;
use kernel_test::prelude::*;

#[kernel_test]
fn kernels_describe_their_parameters(device: &Device) -> Result {
    let program = device
        .program(["kernels/reduce.cl", "kernels/saxpy.cl"])
        .include("kernels")
        .build()?;
    let kernel = program.kernel("reduce")?;
    let described: Vec<_> = kernel
        .params()
        .iter()
        .map(|p| (p.name(), p.type_name(), p.address_space(), p.is_read_only()))
        .collect();
    assert_eq!(
        described[0],
        ("input", "float*", AddressSpace::Global, true)
    );
    assert_eq!(
        described[2..],
        [
            ("partial", "float*", AddressSpace::Local, false),
            ("n", "int", AddressSpace::Private, false)
        ]
    );
    assert!(
        kernel.name() == "reduce"
            && program.kernel_names().contains(&"saxpy")
            && !program.build_log().contains("error")
    );
    Ok(())
}

#[kernel_test]
fn arguments_by_name_and_by_position(device: &Device) -> Result {
    let (x, sum) = (device.input(&[1.0f32, 2.0, 3.0])?, device.output::<f32>(1)?);
    let kernel = device
        .program("kernels/reduce.cl")
        .build()?
        .kernel("reduce")?
        .global(4)
        .local(4)
        .exact_global();
    let kernel = kernel
        .arg("partial", Local::<f32>::new(4))
        .arg("n", x.len());
    kernel.run((&x, &sum))?;
    assert_results_eq!(sum.read()?, [6.0]);
    x.write(&[4.0, 5.0, 6.0])?;
    kernel
        .arg("input", Unchecked(&x))
        .arg("output", &sum)
        .run(())?;
    assert_results_eq!(sum.read()?, [15.0]);
    Ok(())
}

#[kernel_test]
fn views_null_and_partial_reads(device: &Device) -> Result {
    let start = device.alignment() / size_of::<f32>();
    let (x, y) = (
        device.input(&(0..2 * start).map(|i| i as f32).collect::<Vec<_>>())?,
        device.output::<f32>(4)?,
    );
    let kernel = device.program(ARGUMENTS).build()?.kernel("optional")?;
    kernel
        .global(2)
        .run((x.view(start..start + 2), Null, 1.0f32, 1u32, &y))?;
    assert_results_eq!(y.read_range(0..2)?, [start as f32, start as f32 + 1.0]);
    Ok(())
}

#[kernel_test]
fn outputs_may_equal_the_poison(device: &Device) -> Result {
    let all: Vec<u8> = (0..=255).collect();
    let y = device.output::<u8>(256)?;
    device
        .program(ARGUMENTS)
        .build()?
        .kernel("bytes")?
        .global(256)
        .run((&device.input(&all)?, 0u64, &y))?;
    assert_results_eq!(y.read()?, all);
    Ok(())
}

#[kernel_test(requires(images))]
fn images(device: &Device) -> Result {
    let (x, y) = (
        device.input_image(&[Float4::from(0.25); 6], [2, 3])?,
        device.output_image::<Float4>([2, 3])?,
    );
    device
        .program("kernels/interface/images.cl")
        .build()?
        .kernel("invert")?
        .global([3, 2])
        .run((&x, &y))?;
    assert_results_eq!(y.read()?, [Float4::from(0.75); 6]);
    Ok(())
}

#[kernel_test]
fn errors_have_kinds(device: &Device) -> Result {
    assert_eq!(
        device
            .program(Source::text("?"))
            .build()
            .unwrap_err()
            .kind(),
        Kind::Build
    );
    let kernel = device.program(ARGUMENTS).build()?.kernel("ids")?.global(1);
    assert_eq!(
        kernel.run(&device.output::<f32>(1)?).unwrap_err().kind(),
        Kind::Signature
    );
    Ok(())
}

#[kernel_test]
fn the_drivers_objects_are_at_hand(platform: &Platform) -> Result {
    let device = &platform.devices()[0];
    assert_eq!(
        kernel_test::opencl3::device::Device::new(device.id())
            .name()?
            .trim(),
        device.name()
    );
    assert!(
        device.context().devices().contains(&device.id())
            && !device.input(&[1])?.handle().is_null()
    );
    assert!(
        device
            .label()
            .starts_with(platform.label().trim_end_matches(char::is_numeric))
            && !platform.name().is_empty()
    );
    Ok(device.queue().finish()?)
}
