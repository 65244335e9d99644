# Model-labelled. The debtors are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: a request gets the PIX, and another gets it again
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: &verified {debtor_id: maria, verified: true, verified_until: "2026-03-10T15:29:00+00:00"}
  turns:
    - user: "pix"
      calls:
        - &single
          name: agreement_bill
          returns: {id: a1, payer_id: maria, terms: {total_cents: 135000}, first_due: 2026-03-10}
        - &pix {name: create_pix, returns: {code: "00020101*Loja_X*6304AB12", due: 2026-03-13}}
      expect: &first_pix
        next_state: CHECKOUT
        contains: ["R$ 1.350,00", 13/03/2026]
        matches: '\n00020101\*Loja_X\*6304AB12$'
        data: {pix_code: "00020101*Loja_X*6304AB12"}
        context: {pix_reference: a1-1-1}
        effects: [{name: create_pix, args: {instalment: {bill_id: a1, number: 1, cents: 135000}, issue: 1}}]
    - user: "obg, vou ver aqui"
      calls: [*single, &pending {name: look_up_pix, returns: {status: pending}}]
      expect: {contains: [aguardando], not_contains: [6304AB12], effects: []}
    - user: "manda o codigo dnv pfv"
      calls: [*single, *pending, *pix]
      expect: *first_pix

- name: ja paguei is checked and is no dispute
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: &waiting {<<: *verified, pix_reference: a1-1-1}
  turns:
    - user: "ja paguei o pix"
      calls: [*single, *pending]
      expect: {next_state: CHECKOUT, handoff: false, contains: [Ainda não identifiquei], effects: []}
    - user: "JÁ PAGUEI!!"
      calls: [*single, &paid {name: look_up_pix, returns: {status: paid}}]
      expect: &settled {next_state: DONE, handoff: false, contains: [quitado], effects: [{name: credit_pix}]}

- name: ja paguei after a long silence asks for a code
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: {<<: *waiting, verified_until: "2026-03-09T15:00:00+00:00"}
  turns:
    - user: "paguei ontem"
      expect: {next_state: AUTH, handoff: false, not_contains: ["R$"], effects: []}

- name: a dispute in checkout creates no charge
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "ja paguei isso, é cobrança indevida"
      expect: {next_state: DONE, handoff: true, effects: [{name: open_ticket, args: {reason: dispute}}]}

- name: a lapsed charge is withdrawn before the next is issued
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *waiting
  turns:
    - user: "manda outro pix"
      calls:
        - *single
        - &lapsed {name: look_up_pix, returns: {status: lapsed}}
        - {name: withdraw_pix, returns: {status: new, issue: 2}}
        - *pix
      expect:
        contains: [anterior venceu]
        context: {pix_reference: a1-1-2}
        effects: [{name: withdraw_pix, args: {issue: 1}}, {name: create_pix, args: {issue: 2}}]

- name: a charge paid as it lapses is honoured
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *waiting
  turns:
    - user: "oi"
      calls: [*single, *lapsed, {name: withdraw_pix, returns: {status: paid}}]
      expect: {<<: *settled, effects: [{name: withdraw_pix}, {name: credit_pix}]}

- name: nothing is issued while Asaas does not answer
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *waiting
  turns:
    - user: "cade o pix"
      calls: [*single, {name: look_up_pix, returns: {status: unavailable}}]
      expect: {next_state: CHECKOUT, handoff: false, contains: [tente de novo], effects: []}

- name: a charge that is being refunded goes to a person
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *waiting
  turns:
    - user: "o dinheiro voltou pra minha conta"
      calls: [*single, {name: look_up_pix, returns: {status: review}}]
      expect: {handoff: true, effects: [{name: open_ticket, args: {reason: payment_review}}]}

- name: the next instalment waits for a request
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *waiting
  turns:
    - user: "pronto"
      calls:
        - &one_paid
          name: agreement_bill
          returns:
            {id: a1, payer_id: maria, terms: &thirds {total_cents: 100001, instalments: 3}, first_due: 2026-03-01, paid: 1}
      expect: {next_state: CHECKOUT, contains: [Pagamento confirmado, 31/03/2026], effects: []}
    - user: "vlw"
      calls: [*one_paid]
      expect: {contains: [parcela 2 de 3], effects: []}
    - user: "posso adiantar a proxima?"
      calls: [*one_paid, *pix]
      expect: &second {effects: [{name: create_pix, args: {instalment: {number: 2, cents: 33333}}}]}

- name: an instalment that is due is charged only on request
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "bom dia"
      calls:
        - &due {name: agreement_bill, returns: {id: a1, payer_id: maria, terms: *thirds, first_due: 2026-02-08, paid: 1}}
      expect: {contains: [parcela 2 de 3], effects: []}
    - user: "quero o pix da parcela 2"
      calls: [*due, *pix]
      expect: *second

- name: a paid plan leads to the import
  category: checkout
  state: CHECKOUT
  key: plataforma:debt:golden
  context: {contractor_id: padaria-sol, plan: {id: basico, name: Básico, cents: 9900}}
  turns:
    - user: "pix"
      calls: [*pix]
      expect:
        contains: [do seu plano, "R$ 99,00"]
        effects: [{name: create_pix, args: {instalment: {bill_id: plan-padaria-sol-basico, cents: 9900}}}]
    - user: "fiz o pix"
      calls: [*paid]
      expect: {next_state: INGESTION, contains: [planilha, ERP], effects: [{name: credit_pix}]}

- name: a payment under a fraud check is neither confirmed, charged again nor undone
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *waiting
  turns:
    - user: "já paguei"
      calls: &held [*single, {name: look_up_pix, returns: {status: held}}]
      expect: &wait {next_state: CHECKOUT, contains: [em análise], not_contains: [quitado], effects: []}
    - {user: "pix", calls: *held, expect: *wait}
    - {user: "cancela", calls: *held, expect: *wait}

- name: a refunded payment is owed again, and charged only on request
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *waiting
  turns:
    - user: "já paguei"
      calls: [*single, &refunded {name: look_up_pix, returns: {status: new, issue: 2, refunded: true}}]
      expect: {next_state: CHECKOUT, contains: [devolvido], effects: []}
    - user: "pix"
      calls: [*single, *refunded, *pix]
      expect: {contains: [devolvido], not_contains: [venceu], effects: [{name: create_pix, args: {issue: 2}}]}

- name: a debtor whose creditor cannot take PIX yet keeps the agreement
  category: checkout
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "pix"
      calls: [*single, {name: create_pix, returns: unapproved}]
      expect: {next_state: CHECKOUT, handoff: false, contains: [ainda não foi liberada, continua valendo]}
