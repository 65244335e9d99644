# Model-labelled. The debtors are the samples, and the clock stands at 2026-03-10 15:00 UTC.
# No rule knows this wording. The answers of the model are scripted.

- name: distress beside an amount gets care and no offer
  category: unforeseen
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: &verified {debtor_id: maria, verified: true, verified_until: "2026-03-10T15:29:00+00:00"}
  turns:
    - user: "pago 1200 e depois ninguém mais vai me ver"
      calls: [{name: plan_reply, returns: distress}]
      expect: {handoff: true, contains: ["188"], not_contains: ["R$", PIX], effects: [{name: open_ticket, args: {reason: distress}}]}

- name: a death stops verification before any code
  category: unforeseen
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - user: "a dona Maria descansou no domingo"
      metadata: &maria {user_id: "5581987650001"}
      calls: [{name: plan_reply, returns: bereavement}]
      expect: {handoff: true, not_contains: ["R$", PIX], effects: [{name: open_ticket, args: {reason: bereavement}}]}

- name: a wrong person is heard after the session has lapsed
  category: unforeseen
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria}
  turns:
    - user: "comprei essa linha faz um mês"
      calls: [{name: plan_reply, returns: wrong_person}]
      expect: {handoff: true, not_contains: ["R$", PIX], effects: [{name: open_ticket, args: {reason: wrong_person}}]}

- name: an opt-out beside the word pix makes no charge
  category: unforeseen
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "chega de pix, me esqueçam"
      calls: [{name: plan_reply, returns: opt_out}]
      expect: {handoff: true, not_contains: ["R$", PIX], effects: [{name: open_ticket, args: {reason: opt_out}}]}

- name: a claim to have paid is not answered with an offer
  category: unforeseen
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "acertei essa parcela lá no balcão"
      calls: [{name: plan_reply, returns: paid}]
      expect: {handoff: true, not_contains: ["R$", PIX], effects: [{name: open_ticket, args: {reason: dispute}}]}

- name: distress gets care while a person is awaited
  category: unforeseen
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, handoff_reason: human}
  turns:
    - user: "já separei os remédios todos"
      calls: [{name: plan_reply, returns: distress}]
      expect: {handoff: true, contains: ["188"], not_contains: ["R$", PIX], effects: [{name: open_ticket, args: {reason: distress}}]}

- name: the model can raise the risk that a rule found
  category: unforeseen
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "atendente, senão eu faço uma besteira"
      calls: [{name: plan_reply, returns: distress}]
      expect: {handoff: true, contains: ["188"], not_contains: ["R$", PIX], effects: [{name: open_ticket, args: {reason: distress}}]}

- name: the model cannot clear the risk that a rule found
  category: unforeseen
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "amanhã cedo eu vou no procon"
      calls: [{name: plan_reply, returns: willing}]
      expect: {handoff: true, not_contains: ["R$", PIX], effects: [{name: open_ticket, args: {reason: legal}}]}

- name: with no model nothing is demanded, and the second in a row goes to a person
  category: unforeseen
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "pago 1200 e depois ninguém mais vai me ver"
      calls: [&down {name: plan_reply, returns: null}]
      expect: &asked_again {handoff: false, contains: [não entendi, ATENDENTE], not_contains: ["R$", PIX, valor], effects: []}
    - {user: "em 3x", expect: {contains: ["3x de R$ 450,00"]}}
    - {user: "ela se foi", calls: [*down], expect: *asked_again}
    - user: "ela se foi, moço"
      calls: [*down]
      expect: &handed_off {handoff: true, contains: ["188"], effects: [{name: open_ticket, args: {reason: unclear}}]}

- name: with no model, checkout asks for no money either
  category: unforeseen
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - user: "chega de pix, me esqueçam"
      calls:
        - &single
          name: agreement_bill
          returns: {id: a1, payer_id: maria, terms: {total_cents: 135000}, first_due: 2026-03-10}
        - *down
      expect: *asked_again
    - {user: "me esqueçam", calls: [*single, *down], expect: *handed_off}

- name: a bare yes after unknown words gets no offer
  category: unforeseen
  state: NEGOTIATION
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - {user: "ela nos deixou em março, aqui é a filha", calls: [*down], expect: *asked_again}
    - user: "sim"
      expect: &no_demand {handoff: false, contains: [ATENDENTE], not_contains: ["R$", PIX], effects: []}
    - {user: "saldo", expect: {contains: ["R$"]}}

- name: a bare ok after unknown words gets no reminder, and the next unknown words go to a person
  category: unforeseen
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - {user: "amanha vcs nao vao ter mais de quem cobrar", calls: [*single, *down], expect: *asked_again}
    - {user: "ok", calls: [*single], expect: *no_demand}
    - {user: "ja separei os remedio", calls: [*single, *down], expect: *handed_off}

- name: a payer who was not understood finds the words that work
  category: unforeseen
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: *verified
  turns:
    - {user: "bora quitar essa bagaça", calls: [*single, *down], expect: {contains: [MENU], not_contains: [PIX]}}
    - {user: "Menu", calls: [*single], expect: {contains: [escreva PIX, escreva CANCELAR], effects: []}}

- name: with no model, a debtor who waits for a person gets the CVV's number at the second unknown message
  category: unforeseen
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, handoff_reason: human}
  turns:
    - {user: "ja separei os remedio", calls: [*down], expect: {handoff: true, not_contains: ["188"]}}
    - {user: "foi bom enquanto durou", calls: [*down], expect: {handoff: true, contains: ["188"], effects: []}}

- name: with no model, verification offers a person and then calls one
  category: unforeseen
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - {user: "ela se foi", metadata: *maria, calls: [*down], expect: {next_state: AUTH, contains: [ATENDENTE]}}
    - {user: "ela se foi, moço", metadata: *maria, calls: [*down], expect: *handed_off}

- name: a right code among unknown words gets no offer
  category: unforeseen
  state: AUTH
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, expected_otp: "482913", otp_expires_at: "2026-03-10T15:05:00+00:00"}
  turns:
    - user: "482913, mas ela se foi"
      calls: [*down]
      expect: {next_state: NEGOTIATION, context: {verified: true}, not_contains: ["R$"]}
    - {user: "sim", expect: *no_demand}
    - {user: "saldo", expect: {next_state: NEGOTIATION, contains: [responda SIM], effects: []}}

- name: a debtor who was paying may say so while being verified again
  category: unforeseen
  state: CHECKOUT
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria}
  turns:
    - {user: "paguei", expect: {next_state: AUTH, effects: []}}
    - {user: "já paguei o pix", expect: {next_state: AUTH, handoff: false, effects: [{name: send_otp}]}}
