routes:
  - {class: lp, min_variables: 200, backend: clp}
  - {class: sdp, min_block: 3000, backend: export}
  - {backend: native}
backends:
  native: {tolerance: 1e-8}
  export: {directory: problems}
