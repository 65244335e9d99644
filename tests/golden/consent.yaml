# Model-labelled. The debtors are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: an explicit yes closes the stated terms
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: &offered
    debtor_id: maria
    verified: true
    verified_until: "2026-03-10T15:29:00+00:00"
    offer: {total_cents: 135000, instalments: 1, cash_cents: 135000, balance_cents: 150000}
    offer_stated_at: "2026-03-10T14:59:00+00:00"
  turns:
    - user: "Sim, aceito!"
      expect:
        next_state: CHECKOUT
        effects:
          - {name: record_agreement, args: {total_cents: 135000, instalments: 1}}
    - user: "manda o pix"
      calls:
        - name: agreement_bill
          returns: {id: a1, payer_id: maria, terms: {total_cents: 135000}, first_due: 2026-03-10}
        - {name: create_pix, returns: {code: 00020101PIX6304AB12, due: 2026-03-13}}
      expect: {next_state: CHECKOUT, contains: ["R$ 1.350,00", 00020101PIX6304AB12], effects: [{name: create_pix}]}

- name: a refusal closes nothing and neither does a yes after it
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "não aceito"
      expect: {contains: [nada foi fechado], next_state: NEGOTIATION, effects: []}
    - user: "sim"
      expect:
        next_state: NEGOTIATION
        context: {offer: {total_cents: 135000, instalments: 1}}
        contains: ["responda SIM"]
        effects: []
    - user: "sim"
      expect:
        next_state: CHECKOUT
        effects:
          - {name: record_agreement, args: {total_cents: 135000, instalments: 1}}

- name: a denied amount is not an offer
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "não posso pagar 1.200"
      expect:
        contains: [nada foi fechado]
        next_state: NEGOTIATION
        context: {offer: {total_cents: 135000, instalments: 1}}
        effects: []

- name: a denial followed by an offer
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "não consigo 1.350, mas faço por 1.250"
      expect:
        next_state: NEGOTIATION
        context: {offer: {total_cents: 125000, instalments: 1}}
        effects: []

- name: a question is not a yes
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "fechado?"
      expect: {next_state: NEGOTIATION, effects: []}

- name: an ok is asked to confirm
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "ok"
      expect: {next_state: NEGOTIATION, effects: []}

- name: a yes with a condition is not a yes
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "aceito se for mês que vem"
      expect: {next_state: NEGOTIATION, effects: []}

- name: a yes with new terms restates them
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "sim, mas em 2x"
      expect:
        next_state: NEGOTIATION
        context: {offer: {total_cents: 135000, instalments: 2}}
        effects: []

- name: a yes after half an hour of silence needs a new code
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: {<<: *offered, verified_until: "2026-03-10T15:00:00+00:00"}
  turns:
    - user: "sim"
      expect: {next_state: AUTH, context: {verified: false}, not_contains: ["R$", Maria, Loja], effects: []}

- name: asking for a person needs no new code
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: {<<: *offered, verified_until: "2026-03-10T15:00:00+00:00"}
  turns:
    - user: "atendente"
      expect: {handoff: true, not_contains: ["R$"], effects: [{name: open_ticket, args: {reason: human}}]}

- name: a yes after the balance changed is asked again
  category: consent
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: {<<: *offered, debtor_id: joao}
  turns:
    - user: "sim"
      expect: {next_state: NEGOTIATION, context: {offer: {total_cents: 1800, instalments: 1}}, effects: []}
