# Model-labelled. What is owed, as the creditor's records change.

- name: what is not due yet is left out of the balance
  category: owed
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: &verified {debtor_id: maria, verified: true, verified_until: "2026-03-10T15:29:00+00:00"}
  turns:
    - user: "quanto eu devo?"
      calls:
        - name: account
          returns: &account {name: Maria, creditor: Loja, debt_ids: [d1], balance_cents: 100000, days_overdue: 200,
            upcoming_cents: 180000}
      expect: {contains: ["R$ 1.000,00", "R$ 850,00", ainda vai vencer], not_contains: ["2.800"], effects: []}

- name: with nothing due yet, nothing is asked for
  category: owed
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "quanto eu devo?"
      calls: [{name: account, returns: {<<: *account, debt_ids: [], balance_cents: 0, days_overdue: 0}}]
      expect: {next_state: DONE, contains: [nenhum valor vencido], not_contains: ["R$"], effects: []}

- name: a preview says what is not due yet
  category: owed
  state: INGESTION
  key: plataforma:debt:golden
  context: &contractor {contractor_id: loja-exemplo}
  turns:
    - user: ""
      attachments: &sheet [{filename: titulos.csv, content: "Nome;CPF;Valor;Vencimento"}]
      calls: [{name: stage_file, returns: {id: i-1, debts: 3, debtors: 1, cents: 280000, upcoming: 2}}]
      expect: {contains: ["Sem cobrança até o vencimento: 2 dívidas"]}

- name: an import says which rows it took for debts on record
  category: owed
  state: INGESTION
  key: plataforma:debt:golden
  context: {<<: *contractor, import_id: i-1}
  turns:
    - user: "sim"
      calls: [{name: load_import, returns: {added: 0, updated: 1, unchanged: 0, presumed: 1}}]
      expect: {contains: ["Novas: 0", "Atualizadas: 1", "outro valor: 1 linha", a mesma dívida]}

- name: a preview names what it did not understand, before it asks for a yes
  category: owed
  state: INGESTION
  key: plataforma:debt:golden
  context: *contractor
  turns:
    - user: ""
      attachments: *sheet
      calls:
        - name: stage_file
          returns: {id: i-1, debts: 1, debtors: 1, cents: 100000, notes: ['Não conheço a situação "Falecido".']}
      expect: {matches: '"Falecido"\.\nResponda SIM'}

- name: a debt that the creditor reports as paid gets no code, and its charge is withdrawn
  category: owed
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: {<<: *verified, pix_reference: a1-1-1}
  turns:
    - user: "pix"
      calls:
        - name: agreement_bill
          returns: {id: a1, payer_id: maria, terms: {total_cents: 135000}, first_due: 2026-03-10, suspended: true}
        - {name: look_up_pix, returns: {status: lapsed}}
        - {name: withdraw_pix, returns: {status: new, issue: 2}}
      expect: {contains: [suspensa, Não pague], not_contains: ["R$"], effects: [{name: withdraw_pix}]}

- name: a suspended agreement is not asked for again
  category: owed
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "quero pagar"
      calls: [{name: account, returns: {<<: *account, agreement: {total_cents: 135000}, suspended: true}}]
      expect: {next_state: CHECKOUT, contains: [suspensa], not_contains: ["R$"], effects: []}

- name: a contractor sees and limits the discounts after the contract too
  category: owed
  state: INGESTION
  key: plataforma:debt:golden
  context: {<<: *contractor, import_id: i-1}
  turns:
    - user: "descontos"
      expect: {contains: ["clientes: 30%"], effects: []}
    - user: "não quero dar desconto"
      expect:
        contains: ["clientes: 0%", aguardando]
        context: {import_id: i-1}
        effects: [{name: limit_discounts, args: {percent: 0}}]

- name: no debtor gets more than the creditor's limit
  category: owed
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "faz por 500 reais"
      calls: [{name: account, returns: {<<: *account, max_discount: 8}}]
      expect: {contains: ["R$ 920,00"], effects: []}
