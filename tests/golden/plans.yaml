# Model-labelled. The plans and terms are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: a plan is picked by name
  category: plans
  state: PLANS
  key: plataforma:debt:golden
  context: &registered
    registration: {document: "11222333000181", name: Padaria Sol Ltda, company_type: LIMITED,
      email: sol@padaria.example, phone: "5581998765432", income_cents: 2500000, postal_code: "50030230",
      address: Rua da Aurora, address_number: "120", neighbourhood: Boa Vista}
  turns:
    - user: "PROFISSIONAL"
      expect: {context: {plan: {id: profissional, name: Profissional, cents: 24900}}, contains: [ACEITO]}

- name: a plan is picked by number
  category: plans
  state: PLANS
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "opção 3"
      expect: {next_state: CONTRACT, context: {plan: {id: empresarial}}, effects: []}

- name: a plan is picked as the cheapest
  category: plans
  state: PLANS
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "vou ficar com o mais barato"
      expect: {next_state: CONTRACT, context: {plan: {id: essencial}}, effects: []}

- name: a plan is picked by price
  category: plans
  state: PLANS
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "o de R$ 249,00"
      expect: {next_state: CONTRACT, context: {plan: {id: profissional}}, effects: []}

- name: a question, a refusal or two plans pick none
  category: plans
  state: PLANS
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "o essencial importa planilha?"
      expect: {next_state: PLANS}
    - user: "não quero o empresarial"
      expect: {next_state: PLANS}
    - user: "1 ou 2"
      expect: {next_state: PLANS}
    - user: "4"
      expect: {next_state: PLANS}

- name: a detail is corrected while choosing
  category: plans
  state: PLANS
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "trocar celular para 11 98888-7777"
      expect: {next_state: ONBOARDING, context: {registration: {phone: "5511988887777"}}}

- name: asking for a person in PLANS hands off
  category: plans
  state: PLANS
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "atendente"
      expect: {next_state: DONE, handoff: true, effects: [{name: open_ticket, args: {reason: human}}]}
