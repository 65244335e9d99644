input:
  - {code: INPUT_SIZE, enabled: true}
  - {code: MSK, enabled: true}
  - {code: VLOOP, enabled: true}
output:
  - {code: REVPREC, enabled: true}
  - {code: MSK, enabled: true}
