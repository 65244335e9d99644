# Model-labelled. The debtors are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: a known phone gets a code and hears nothing of the debt
  category: identification
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - user: "oi, quanto eu devo?"
      metadata: {user_id: "5581987650001"}
      calls: [{name: new_otp, returns: "482913"}]
      expect:
        next_state: AUTH
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: send_otp, args: {debtor_id: maria, code: "482913"}}]

- name: a phone without its ninth digit is recognised
  category: identification
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - user: "boa tarde"
      metadata: {user_id: "558187650001"}
      calls: [{name: new_otp, returns: "482913"}]
      expect:
        next_state: AUTH
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: send_otp, args: {debtor_id: maria, code: "482913"}}]

- name: an unknown phone is asked for a document
  category: identification
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - user: "oi"
      metadata: {user_id: "5511900000000"}
      expect: {contains: [CPF], effects: []}
    - user: "meu cpf é 123.456.789-09, tá?"
      calls: [{name: new_otp, returns: "482913"}]
      expect:
        next_state: AUTH
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: send_otp, args: {debtor_id: maria, code: "482913"}}]

- name: a CNPJ with letters is read in lower case
  category: identification
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - user: "cnpj 12.abc.345/01de-35"
      calls: [{name: new_otp, returns: "482913"}]
      expect:
        next_state: AUTH
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: send_otp, args: {debtor_id: padaria, code: "482913"}}]

- name: a mistyped CPF is asked for again
  category: identification
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - user: "123.456.789-00"
      expect: {next_state: AUTH, contains: [válido], effects: []}

- name: an unknown CPF is answered like a known one
  category: identification
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - user: "529.982.247-25"
      calls: [{name: new_otp, returns: "482913"}]
      expect: {next_state: AUTH, contains: [Se houver um cadastro]}
    - user: "111111"
      expect:
        next_state: AUTH
        context: {attempts: 1}
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: count_attempt}]

- name: a code does not prove another debtor
  category: identification
  state: AUTH
  key: loja-exemplo:debt:golden
  context: &wait {debtor_id: maria, expected_otp: "482913", otp_expires_at: "2026-03-10T15:05:00+00:00", attempts: 0, codes_sent: 1}
  turns:
    - user: "sou o 012.345.678-90, código 482913"
      calls: [{name: new_otp, returns: "007315"}]
      expect:
        next_state: AUTH
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: send_otp, args: {debtor_id: joao, code: "007315"}}]
    - user: "482913"
      expect:
        next_state: AUTH
        context: {attempts: 1}
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: count_attempt}]

- name: another contractor sees only its own debt
  category: identification
  state: AUTH
  key: oficina-exemplo:debt:golden
  context: *wait
  turns:
    - user: "482913"
      expect: {contains: [Oficina Exemplo, "R$ 320,00"], not_contains: ["1.500"]}

- name: the wrong person is handed off before any code
  category: identification
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - user: "número errado, não sou eu"
      metadata: {user_id: "5581987650001"}
      expect:
        next_state: DONE
        handoff: true
        not_contains: ["R$"]
        effects: [{name: open_ticket, args: {reason: wrong_person}}]

- name: an unverified conversation cannot negotiate
  category: identification
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria}
  turns:
    - user: "qual o saldo?"
      expect: {next_state: AUTH, not_contains: ["R$", Maria, Loja, "482913"], effects: []}
