# An environment with the current oneDNN, and the newer compiler that it needs. docs/installing.md
# shows how to build in it.
name: ridgebench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - benchmark>=1.7
  - gtest
  - gxx>=12
  - make
  - onednn>=3.11=omp*
  - python>=3.11,<3.14
  - tomlplusplus>=3.3
