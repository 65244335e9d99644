# Model-labelled. The plans and terms are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: the price comes from the sheet
  category: sales
  state: SALES
  key: plataforma:debt:golden
  context: &registered
    registration: {document: "11222333000181", name: Padaria Sol Ltda, company_type: LIMITED,
      email: sol@padaria.example, phone: "5581998765432", income_cents: 2500000, postal_code: "50030230",
      address: Rua da Aurora, address_number: "120", neighbourhood: Boa Vista}
  turns:
    - user: "qto custa?"
      expect: {contains: ["R$ 99,00", "R$ 599,00"], telemetry: {path: rule}, next_state: SALES}

- name: two questions get two facts
  category: sales
  state: SALES
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "integra com o bling? tem fidelidade?"
      expect: {contains: [Bling, cancelar], telemetry: {path: rule}}

- name: no result is promised
  category: sales
  state: SALES
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "vcs garantem que eu recupero tudo?"
      expect: {contains: [Não garantimos]}

- name: the model picks a fact that no rule found
  category: sales
  state: SALES
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "onde cai a grana?"
      calls: [{name: plan_reply, returns: recebimento}]
      expect: {contains: [Asaas], telemetry: {path: model}}

- name: a price that the model made up is not sent
  category: sales
  state: SALES
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "faz por 10 pra mim?"
      calls: [{name: plan_reply, returns: "Sim, os precos caem para R$ 10"}]
      expect: {not_contains: ["R$ 10"], contains: [Não tenho], telemetry: {path: template}}

- name: a model that fails leaves the conversation open
  category: sales
  state: SALES
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "atendem no Acre?"
      calls: [{name: plan_reply, returns: null}]
      expect: {contains: [ATENDENTE], next_state: SALES}

- name: asking for the plans lists them
  category: sales
  state: SALES
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "agora não"
      expect: {next_state: SALES}
    - user: "quero ver os planos"
      expect: {next_state: PLANS, contains: [Essencial]}

- name: naming a plan skips the list
  category: sales
  state: SALES
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "quero contratar o plano essencial"
      expect: {next_state: CONTRACT, effects: []}

- name: a detail is corrected during questions
  category: sales
  state: SALES
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "errei o email"
      expect: {next_state: ONBOARDING}
    - user: "a@b.example"
      expect: {contains: [a@b.example]}
    - user: "sim"
      expect: {next_state: SALES}

- name: asking for a person in SALES hands off
  category: sales
  state: SALES
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "me passa pra um vendedor"
      expect: {next_state: DONE, handoff: true, effects: [{name: open_ticket, args: {reason: human}}]}
