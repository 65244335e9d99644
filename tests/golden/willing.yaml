# Model-labelled. The debtors are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: a wish to pay restates the offer, and the next yes closes it
  category: willing
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: &verified {debtor_id: maria, verified: true, verified_until: "2026-03-10T15:29:00+00:00"}
  turns:
    - user: "quero pagar"
      expect: &restated {next_state: NEGOTIATION, contains: ["R$ 1.350,00", responda SIM], effects: []}
    - {user: "sim, manda o pix", expect: *restated}
    - {user: "vou quitar essa dívida", expect: *restated}
    - {user: "sim", expect: {next_state: CHECKOUT, effects: [{name: record_agreement}]}}

- name: a bare count asks for instalments
  category: willing
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - {user: "faz em 3", expect: {contains: ["3x de R$ 450,00"], effects: []}}

- name: anyone may ask who is collecting, and learns nothing of a debt
  category: willing
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - user: "quem é?"
      metadata: {user_id: "5581987650001"}
      expect: &who {next_state: AUTH, contains: [Loja Exemplo, CPF], not_contains: ["R$", Maria], effects: []}
    - {user: "isso é golpe?", expect: *who}
    - {user: "que dívida é essa?", expect: {next_state: AUTH, not_contains: ["R$", Maria], effects: []}}

- name: a verified debtor is told what the debt is, and a yes to that closes nothing
  category: willing
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - {user: "isso é golpe?", expect: {handoff: false, contains: [Loja Exemplo], effects: []}}
    - user: "que dívida é essa?"
      expect: {contains: [Loja Exemplo, "R$ 1.000,00, com vencimento em 10/11/2025", "R$ 500,00"], effects: []}
    - {user: "sim", expect: *restated}

- name: the debts under an agreement can be asked for too
  category: willing
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "referente a que?"
      calls:
        - {name: agreement_bill, returns: {id: a1, payer_id: maria, terms: {total_cents: 135000}, first_due: 2026-03-10}}
        - {name: debts, returns: [{cents: 150000, due: 2025-11-10, reference: NF 12}]}
      expect: {next_state: CHECKOUT, contains: ["R$ 1.500,00", NF 12], effects: []}
