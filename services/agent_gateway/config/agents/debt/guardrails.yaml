input:
  - {code: INPUT_SIZE, enabled: true}
  - {code: MSK, enabled: true}
  # A repeated wrong code must count as an attempt, and a repeated "paguei" must look the payment up.
  - {code: VLOOP, enabled: false}
output:
  - {code: MSK, enabled: true}
  # Its rules act without tools, and no model's wording is sent.
  - {code: REVPREC, enabled: false}
