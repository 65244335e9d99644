# Model-labelled. The plans and terms are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: acceptance opens the subaccount
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: &registered
    registration: {document: "11222333000181", name: Padaria Sol Ltda, company_type: LIMITED,
      email: sol@padaria.example, phone: "5581998765432", income_cents: 2500000, postal_code: "50030230",
      address: Rua da Aurora, address_number: "120", neighbourhood: Boa Vista}
    plan: {id: essencial, name: Essencial, cents: 9900}
    terms_shown: exemplo-2
  turns:
    - user: "Li e aceito os termos."
      calls: [{name: contractor_id, returns: c-1}]
      expect:
        next_state: CHECKOUT
        contains: [e-mail de ativação]
        context: {contractor_id: c-1}
        effects: [{name: open_subaccount}]

- name: a question, a denial, a condition or a bare yes is not acceptance
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "aceito?"
      expect: {next_state: CONTRACT, effects: []}
    - user: "não aceito"
      expect: {next_state: CONTRACT, effects: []}
    - user: "aceito se tiver desconto"
      expect: {next_state: CONTRACT, effects: []}
    - user: "se eu aceito posso cancelar"
      expect: {next_state: CONTRACT, effects: []}
    - user: "sim"
      expect: {next_state: CONTRACT, effects: []}
    - user: ""
      expect: {next_state: CONTRACT, effects: []}

- name: terms that have changed are shown before acceptance counts
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: {<<: *registered, terms_shown: exemplo-0}
  turns:
    - user: "aceito"
      expect: {contains: [exemplo-2], effects: []}
    - user: "aceito"
      expect: {next_state: CHECKOUT}

- name: the plan can change before acceptance
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "prefiro o empresarial"
      expect: {next_state: CONTRACT, context: {plan: {id: empresarial}}, effects: []}
    - user: "outro plano"
      expect: {next_state: PLANS}

- name: a refused CEP is corrected and accepted again
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "aceito"
      calls: [{name: open_subaccount, returns: postal_code}]
      expect: {next_state: ONBOARDING, contains: [CEP]}
    - user: "50000-000"
      expect: {contains: [50000-000]}
    - user: "sim"
      expect: {next_state: CONTRACT, effects: []}
    - user: "aceito"
      expect: {next_state: CHECKOUT}

- name: a refusal that names no field shows the summary
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "aceito"
      calls: [{name: open_subaccount, returns: details}]
      expect: {next_state: ONBOARDING, contains: [algum dos dados, Boa Vista]}

- name: a third refusal goes to a person
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: {<<: *registered, refusals: 2}
  turns:
    - user: "aceito"
      calls: [{name: open_subaccount, returns: email}]
      expect: {next_state: DONE, handoff: true, effects: [{name: open_subaccount}, {name: open_ticket, args: {reason: subaccount_refused}}]}

- name: a lost key goes to a person
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "concordo"
      calls: [{name: open_subaccount, returns: key_lost}]
      expect: {next_state: DONE, handoff: true, effects: [{name: open_subaccount}, {name: open_ticket, args: {reason: key_lost}}]}

- name: a document that is taken goes to a person
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "aceito"
      calls: [{name: open_subaccount, returns: document_taken}]
      expect: {next_state: DONE, handoff: true, effects: [{name: open_subaccount}, {name: open_ticket, args: {reason: document_taken}}]}

- name: a correction at the contract accepts nothing
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "aceito mas o cep está errado"
      expect: {next_state: ONBOARDING, effects: []}

- name: asking for a person in CONTRACT hands off
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "aceito, mas antes quero falar com alguém"
      expect: {next_state: DONE, handoff: true, effects: [{name: open_ticket, args: {reason: human}}]}

- name: the terms show the discounts, and the contractor's limit is what is signed
  category: contract
  state: CONTRACT
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "termos"
      expect: {contains: ["180 dias", "30% (R$ 700,00)", 6x, "R$ 99,00"]}
    - user: "uns 10% tá bom"
      expect: {contains: ["Não alterei", "clientes: 30%"]}
    - user: "no máximo 10%"
      expect: {context: {max_discount: 10}}
    - user: "não quero dar mais que 7,5% de desconto"
      expect: {context: {max_discount: 7}}
    - user: "desconto máximo de 12%"
      expect: {contains: ["12% (R$ 880,00)"], not_contains: ["30%"], context: {max_discount: 12}, effects: []}
    - user: "desconto máximo 5%?"
      expect: {contains: ["clientes: 12%"], context: {max_discount: 12}}
    - user: "planos"
      expect: {next_state: PLANS}
    - user: "2"
      expect: {contains: ["clientes: 12%"]}
    - user: "aceito"
      expect: {effects: [{name: open_subaccount, args: {max_discount: 12}}]}
