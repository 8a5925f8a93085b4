name: Kernels
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: sudo apt-get update
      - name: OpenCL
        run: sudo apt-get install -y pocl-opencl-icd clang
      - name: WGSL
        run: sudo apt-get install -y mesa-vulkan-drivers
      - name: CUDA
        run: |
          python3 -m venv ~/nvcc && echo ~/nvcc/bin >> "$GITHUB_PATH"
          ~/nvcc/bin/pip install nvidia-{cuda-nvcc,nvvm,cuda-crt,cuda-runtime,cuda-cccl}
      - run: cargo test
        env:
          KERNEL_TEST_REPORT: ${{ github.workspace }}/report
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: kernel-test
          path: report
