# Model-labelled. The debtors are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: only a request to pay makes a charge
  category: undoing
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: &agreed {debtor_id: maria, verified: true, verified_until: "2026-03-10T15:29:00+00:00"}
  turns:
    - user: "ok"
      calls:
        - &single
          name: agreement_bill
          returns: {id: a1, payer_id: maria, terms: {total_cents: 135000}, first_due: 2026-03-10}
      expect: &nothing {next_state: CHECKOUT, contains: [PIX, CANCELAR], effects: []}
    - {user: "não quero o pix", calls: [*single], expect: *nothing}

- name: a slip of the finger undoes the agreement, and a yes after it closes nothing
  category: undoing
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *agreed
  turns:
    - user: "não, pera, apertei errado"
      calls: [*single, &undone {name: undo_agreement, returns: true}]
      expect:
        next_state: NEGOTIATION
        contains: [desfeito]
        not_contains: ["R$"]
        effects: [{name: undo_agreement, args: {first: {bill_id: a1}}}]
    - user: "sim"
      expect: {next_state: NEGOTIATION, effects: []}

- name: a condition after the yes changes the terms
  category: undoing
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *agreed
  turns:
    - user: "mas só se for em 3x"
      calls: [*single, *undone]
      expect: {next_state: NEGOTIATION, contains: [desfeito, "3x de R$ 450,00"], effects: [{name: undo_agreement}]}
    - user: "sim"
      expect: {next_state: CHECKOUT, effects: [{name: record_agreement, args: {instalments: 3}}]}

- name: other terms do not take away a code that was sent
  category: undoing
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *agreed
  turns:
    - {user: "dá pra fazer em 3x?", calls: [*single, {name: look_up_pix, returns: {status: pending}}], expect: *nothing}

- name: an agreement that is partly paid is changed by a person
  category: undoing
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *agreed
  turns:
    - user: "quero cancelar o acordo"
      calls:
        - name: agreement_bill
          returns: {id: a1, payer_id: maria, terms: {total_cents: 135000, instalments: 3}, first_due: 2026-03-01, paid: 1}
      expect: {handoff: true, effects: [{name: open_ticket, args: {reason: change}}]}

- name: a payment that was made in some other way goes to a person
  category: undoing
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *agreed
  turns:
    - user: "já paguei"
      calls: [*single]
      expect: {handoff: true, not_contains: ["R$"], effects: [{name: open_ticket, args: {reason: dispute}}]}
