kernel_test::main!();
