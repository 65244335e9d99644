# Model-labelled. The plans and terms are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: a company signs up with an alphanumeric CNPJ
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  turns:
    - user: "bom dia"
      expect: {contains: [CNPJ], effects: []}
    - user: "cnpj 12.abc.345/01de-35"
      expect: {context: {registration: {document: 12ABC34501DE35}}}
    - user: "Silva Advogados Associados"
      expect: {context: {registration: {name: Silva Advogados Associados}}, handoff: false}
    - user: "limitada"
      expect: {context: {registration: {company_type: LIMITED}}}
    - user: "é Contato@Silva.example."
      expect: {context: {registration: {email: contato@silva.example}}}
    - user: "+55 81 9 9876-5432"
      expect: {context: {registration: {phone: "5581998765432"}}}
    - user: "R$ 1,5 milhão"
      expect: {context: {registration: {income_cents: 150000000}}}
    - user: "50.030-230"
      expect: {context: {registration: {postal_code: "50030230"}}}
    - user: "Av. Norte nº 1.200"
      expect: {context: {registration: {address: Av. Norte, address_number: "1200"}}}
    - user: "Bairro Novo"
      expect: {contains: ["Bairro: Bairro Novo", "12.ABC.345/01DE-35"], next_state: ONBOARDING}
    - user: "tudo certo 👍"
      expect: {next_state: SALES, effects: []}

- name: a person is asked for a birth date, and must be an adult
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  turns:
    - user: "oi, meu cpf é 529.982.247-25"
      expect: {contains: [nome completo]}
    - user: "me chamo Ana Lima"
      expect: {contains: [nascimento], context: {registration: {name: Ana Lima}}}
    - user: "11/03/2008"
      expect: {contains: [18 anos]}
    - user: "31/02/1990"
      expect: {contains: [ano completo]}
    - user: "5 de março de 1990"
      expect: {context: {registration: {birth_date: 1990-03-05}}}

- name: a wrong check digit is asked for again
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  context: {registration: {}}
  turns:
    - user: "11.222.333/0001-80"
      expect: {contains: [Não encontrei]}
    - user: "11222333000181"
      expect: {contains: [razão social]}

- name: chatter is not a name
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  context: {registration: {document: "11222333000181"}}
  turns:
    - user: "não sei"
      expect: {contains: [razão social]}
    - user: "pra que precisa disso?"
      expect: {contains: [razão social]}

- name: a wrong e-mail is asked for again
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  context: &registered
    registration: {document: "11222333000181", name: Padaria Sol Ltda, company_type: LIMITED,
      email: sol@padaria.example, phone: "5581998765432", income_cents: 2500000, postal_code: "50030230",
      address: Rua da Aurora, address_number: "120", neighbourhood: Boa Vista}
  turns:
    - user: "o email está errado"
      expect: {message: "Qual é o seu e-mail?"}
    - user: "novo@padaria.example"
      expect: {contains: ["E-mail: novo@padaria.example", Está tudo certo]}

- name: a correction can carry its value
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "corrigir cep 50000-000"
      expect: {contains: ["CEP: 50000-000"]}
    - user: "mudar o nome para A Favorita"
      expect: {context: {registration: {name: A Favorita}}}
    - user: "não, o bairro é São José"
      expect: {context: {registration: {neighbourhood: São José}}}

- name: two wrong fields are asked for in turn
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "celular e cep errados"
      expect: {contains: [celular]}
    - user: "81 3222-1234"
      expect: {contains: [Preciso de um celular]}
    - user: "81988887777"
      expect: {contains: [CEP]}

- name: a no to the summary asks which field
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "não"
      expect: {contains: [Qual dado], next_state: ONBOARDING}
    - user: "tá certo?"
      expect: {next_state: ONBOARDING}

- name: changing a CNPJ to a CPF asks for the birth date
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "corrigir documento 529.982.247-25"
      expect: {contains: [nascimento]}

- name: a pasted key is not taken for a name
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  context: {registration: {document: "11222333000181"}}
  turns:
    - user: "$aact_hmlg_000MzkwODA2MWY2"
      expect: {contains: [descartei], not_contains: [aact]}
    - user: "Padaria Sol"
      expect: {context: {registration: {name: Padaria Sol}}}

- name: asking for a person in ONBOARDING hands off
  category: onboarding
  state: ONBOARDING
  key: plataforma:debt:golden
  context: *registered
  turns:
    - user: "quero falar com um atendente"
      expect: {next_state: DONE, handoff: true, effects: [{name: open_ticket, args: {reason: human}}]}
