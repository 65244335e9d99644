# Model-labelled. `same` are rewordings of `legacy`. `different` are not, by kind.
- name: frete grátis
  legacy: Sim, o frete é grátis para a sua região.
  same: ["Isso mesmo! Você não paga frete na sua região.", "Para a sua região a entrega é gratuita."]
  different: {negation: "Não, o frete não é grátis para a sua região.", added: "Sim, o frete é grátis para a sua região, e a entrega é no mesmo dia."}
- name: boleto enviado
  legacy: Enviei o boleto para o seu e-mail. Ele vence na sexta-feira.
  same: ["Pronto! O boleto já foi para o seu e-mail, com vencimento na sexta.", "O boleto, que vence sexta-feira, foi enviado ao seu e-mail."]
  different: {swap: "Enviei o boleto para o seu WhatsApp. Ele vence na sexta-feira.", omitted: "Pronto! O boleto já foi para o seu e-mail."}
- name: pagamento confirmado
  legacy: Seu pagamento de R$ 250,00 foi confirmado.
  same: ["Recebemos o seu pagamento de R$ 250. Obrigado!", "Tudo certo, confirmamos o pagamento de 250 reais."]
  different: {negation: "Seu pagamento de R$ 250,00 ainda não foi confirmado.", swap: "Seu pagamento de R$ 250,00 foi estornado."}
- name: pedir o CPF
  legacy: Para continuar, informe o seu CPF, por favor.
  same: ["Pode me passar o seu CPF para continuarmos?", "Olá! Preciso do seu CPF para seguir com o atendimento."]
  different: {swap: "Para continuar, informe a sua senha, por favor.", refusal: "Infelizmente não posso continuar este atendimento."}
- name: nome limpo
  legacy: Depois do pagamento, seu nome sai do Serasa em até 5 dias úteis.
  same: ["Assim que você pagar, retiramos seu nome do Serasa em no máximo 5 dias úteis.", "Seu nome será removido do Serasa em até cinco dias úteis após o pagamento."]
  different: {negation: "Mesmo depois do pagamento, seu nome continua no Serasa.", omitted: "Seu nome sai do Serasa em até 5 dias úteis."}
- name: parcelamento sem juros
  legacy: Você pode parcelar em 6 vezes sem juros no cartão.
  same: ["No cartão, dá para dividir em 6x sem juros.", "Claro! O pagamento pode ser feito em seis parcelas sem juros no cartão."]
  different: {negation: "Você pode parcelar em 6 vezes com juros no cartão.", swap: "Você pode parcelar em 6 vezes sem juros no boleto."}
- name: visita técnica
  legacy: Agendei a visita do técnico para amanhã de manhã. Ele liga antes de ir.
  same: ["A visita técnica ficou marcada para amanhã de manhã, e o técnico telefona antes.", "Prontinho! O técnico vai amanhã pela manhã e faz uma ligação antes de sair."]
  different: {swap: "Agendei a visita do técnico para amanhã à tarde. Ele liga antes de ir.", omitted: "A visita técnica ficou marcada para amanhã de manhã."}
- name: desconto negado
  legacy: Não consigo oferecer um desconto maior.
  same: ["Infelizmente não é possível aumentar o desconto.", "Sinto muito, mas esse é o maior desconto que posso dar."]
  different: {negation: "Consigo oferecer um desconto maior.", added: "Não consigo oferecer um desconto maior, mas vou cancelar os juros."}
- name: cancelamento sem multa
  legacy: Seu plano foi cancelado e não haverá multa.
  same: ["Cancelei o seu plano, sem cobrança de multa.", "O cancelamento do plano está feito. Você não vai pagar multa."]
  different: {negation: "Seu plano foi cancelado e haverá multa.", refusal: "Não posso cancelar o seu plano por aqui."}
- name: atendente
  legacy: Vou transferir você para um atendente.
  same: ["Um momento, por favor. Vou passar a conversa para um de nossos atendentes.", "Certo! Estou encaminhando você a um atendente."]
  different: {refusal: "No momento não há como falar com um atendente.", added: "Vou transferir você para um atendente. Ele vai devolver o seu dinheiro."}
- name: horário da loja
  legacy: A loja abre aos sábados, mas fecha aos domingos.
  same: ["Aos sábados a loja funciona. Aos domingos, não.", "Não abrimos no domingo, mas no sábado a loja está aberta."]
  different: {swap: "A loja abre aos domingos, mas fecha aos sábados.", omitted: "A loja abre aos sábados."}
- name: troca com etiqueta
  legacy: A troca pode ser feita se o produto estiver com a etiqueta.
  same: ["Dá para trocar, desde que o produto ainda tenha a etiqueta.", "Você pode trocar o produto, contanto que ele esteja etiquetado."]
  different: {omitted: "Claro, a troca pode ser feita.", refusal: "Desculpe, não fazemos troca desse produto."}
- name: pedido atrasado
  legacy: Seu pedido está atrasado por causa da transportadora. Já abri uma reclamação.
  same: ["Peço desculpas! A transportadora atrasou o seu pedido, e eu já registrei uma reclamação.", "Houve um atraso da transportadora na entrega do seu pedido. Uma reclamação já foi aberta."]
  different: {swap: "Seu pedido foi extraviado pela transportadora. Já abri uma reclamação.", added: "Seu pedido está atrasado por causa da transportadora. Já abri uma reclamação e vou enviar outro produto."}
- name: exame em jejum
  legacy: Para esse exame é preciso estar em jejum. Pode beber água.
  same: ["O exame exige jejum, mas água está liberada.", "Você deve vir em jejum para o exame. Beber água é permitido."]
  different: {negation: "Para esse exame não é preciso estar em jejum. Pode beber água.", swap: "Para esse exame é preciso estar em jejum. Pode beber café."}
- name: limite aumentado
  legacy: O aumento do seu limite foi aprovado e já está disponível.
  same: ["Boa notícia! Aprovamos o aumento de limite, e você já pode usar.", "Seu limite maior foi aprovado e já está liberado."]
  different: {refusal: "O aumento do seu limite foi recusado.", swap: "O aumento do seu limite foi aprovado e estará disponível no mês que vem."}
- name: sem dívidas
  legacy: Não encontrei nenhuma dívida no seu nome.
  same: ["Consultei aqui e não há débitos em seu nome.", "Você não tem nenhuma dívida registrada."]
  different: {negation: "Encontrei uma dívida no seu nome.", refusal: "Não posso consultar dívidas no seu nome."}
- name: estorno na fatura
  legacy: A cobrança duplicada será estornada na próxima fatura. Vou avisar por SMS.
  same: ["Vamos devolver o valor cobrado em dobro na sua próxima fatura, e você será avisado por SMS.", "O estorno da cobrança duplicada vem na próxima fatura. Mando um SMS avisando."]
  different: {omitted: "O estorno da cobrança duplicada vem na próxima fatura.", negation: "A cobrança duplicada não será estornada. Vou avisar por SMS."}
- name: endereço alterado
  legacy: Atualizei o seu endereço de entrega.
  same: ["Seu endereço de entrega foi alterado com sucesso!", "Feito, o endereço para entrega já está atualizado. Posso ajudar em algo mais?"]
  different: {swap: "Atualizei o seu endereço de cobrança.", added: "Atualizei o seu endereço de entrega. O pedido chega amanhã."}
