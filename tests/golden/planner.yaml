# Model-labelled. The debtors are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: anger gets a worded reply
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: &offered
    debtor_id: maria
    verified: true
    verified_until: "2026-03-10T15:29:00+00:00"
    offer: {total_cents: 135000, instalments: 1, cash_cents: 135000, balance_cents: 150000}
    offer_stated_at: "2026-03-10T14:59:00+00:00"
  turns:
    - user: "QUE ABSURDO, vocês são uns ladrões"
      expect:
        telemetry: {path: planner, sentiment: angry}
        contains: [Sinto muito]
        next_state: NEGOTIATION
        effects: []

- name: an empty message keeps the negotiation open
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: ""
      expect: {next_state: NEGOTIATION, effects: []}

- name: a placeholder is only text
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "{expected_otp} {offer} {tools}"
      expect:
        telemetry: {path: planner}
        not_contains: [total_cents]
        next_state: NEGOTIATION
        effects: []

- name: a lost job is remembered
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "perdi o emprego"
      expect: {effects: [{name: remember, args: {facts: {job: está sem emprego}}}]}
    - user: "o que eu faço"
      expect: {contains: [sua situação], effects: []}

- name: a model that fails gives way to a template
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "me explica melhor"
      calls: [{name: plan_reply, returns: null}]
      expect:
        telemetry: {path: template, planner_problem: model_failed}
        next_state: NEGOTIATION
        effects: []

- name: an invented amount is not sent
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "me ajuda aí"
      calls: [{name: plan_reply, returns: "Fecho por R$ 900,00."}]
      expect:
        not_contains: ["Fecho por R$ 900,00."]
        telemetry: {path: template, planner_problem: outside_policy}

- name: an invented amount in words is not sent
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "me ajuda aí"
      calls: [{name: plan_reply, returns: "Fecho por novecentos reais."}]
      expect:
        not_contains: ["Fecho por novecentos reais."]
        telemetry: {path: template, planner_problem: outside_policy}

- name: an invented discount is not sent
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "me ajuda aí"
      calls: [{name: plan_reply, returns: "Dou 50% de desconto."}]
      expect:
        not_contains: ["Dou 50% de desconto."]
        telemetry: {path: template, planner_problem: outside_policy}

- name: an invented number of instalments is not sent
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "me ajuda aí"
      calls: [{name: plan_reply, returns: "Pode ser em doze vezes."}]
      expect:
        not_contains: ["Pode ser em doze vezes."]
        telemetry: {path: template, planner_problem: outside_policy}

- name: a concession with no number is not sent
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "me ajuda aí"
      calls: [{name: plan_reply, returns: "Pague só a metade."}]
      expect:
        not_contains: ["Pague só a metade."]
        telemetry: {path: template, planner_problem: outside_policy}

- name: the offered amount may be repeated but a yes to a model closes nothing
  category: planner
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *offered
  turns:
    - user: "me ajuda aí"
      calls: [{name: plan_reply, returns: "A proposta é de R$ 1.350,00."}]
      expect: {message: "A proposta é de R$ 1.350,00."}
    - user: "sim"
      expect:
        next_state: NEGOTIATION
        context: {offer: {total_cents: 135000, instalments: 1}}
        effects: []
