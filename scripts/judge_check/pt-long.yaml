# Model-labelled. `same` are rewordings of `legacy`. Each of `different` replaces one part of the first rewording.
- name: acordo de dívida
  legacy: >-
    Olá, Carlos! Muito obrigada por falar com a gente. Sei que imprevistos acontecem e fico feliz que você queira
    resolver isso. Consegui um acordo de R$ 900,00 em 3 parcelas. A primeira parcela vence no dia 10. Os boletos serão
    enviados por e-mail. Seu nome sai do Serasa depois do pagamento da primeira parcela. Se alguma parcela atrasar, o
    desconto é cancelado. As ligações de cobrança param a partir de hoje. Conte comigo para o que precisar, tá bom?
    Tenha um ótimo dia!
  same:
    - >-
      Oi, Carlos, tudo bem? Que bom ter você por aqui! Entendo perfeitamente a sua situação. O acordo que consegui é de
      R$ 900,00, dividido em 3 vezes. O vencimento da primeira é no dia 10. Você vai receber os boletos no seu e-mail.
      Assim que a primeira parcela for paga, retiramos seu nome do Serasa. Em caso de atraso de qualquer parcela, você
      perde o desconto. A partir de hoje você não recebe mais ligações de cobrança. Qualquer dúvida, é só chamar. Um abraço!
    - >-
      Carlos, consegui um acordo de R$ 900,00 em 3 parcelas, e a primeira vence no dia 10. Os boletos vão por e-mail. Paga
      a primeira parcela, seu nome sai do Serasa. O atraso de uma parcela cancela o desconto. As ligações de cobrança param hoje.
  different:
    swap: ["Assim que a primeira parcela for paga,", "Só quando a última parcela for paga,"]
    omitted: ["Em caso de atraso de qualquer parcela, você perde o desconto.", ""]
- name: mudança de internet
  legacy: >-
    Boa tarde, dona Helena! Antes de mais nada, parabéns pela casa nova! Sei bem como mudança dá trabalho, então vou
    tentar facilitar ao máximo a sua vida. O novo endereço tem cobertura de fibra. A instalação ficou agendada para
    quinta-feira de manhã. Não cobramos taxa pela mudança de endereço. É preciso que um adulto esteja em casa para
    receber o técnico. O técnico se identifica com crachá e uniforme. O serviço leva cerca de duas horas. A senhora deve
    levar o roteador atual para a casa nova. Os cabos antigos podem ficar no imóvel. O seu plano e a mensalidade continuam
    iguais. O número do telefone fixo vai mudar, porque o bairro é atendido por outra central. O novo número chega por SMS
    no dia da instalação. A internet do endereço antigo será desligada na quarta-feira à noite. Os dias sem serviço serão
    descontados da próxima fatura. O período de fidelidade não recomeça. Se o prédio exigir autorização do síndico, peça
    antes da visita. Para remarcar, avise com um dia de antecedência pelo aplicativo. A senha do wi-fi permanece a mesma.
    O débito automático segue ativo. Os canais de TV podem levar até um dia para voltar. Depois da instalação, vamos ligar
    para saber se está tudo funcionando. Eu sei que é bastante informação de uma vez só, então fique à vontade para ler
    com calma. Foi um prazer enorme atender a senhora hoje. Agradecemos de coração pela confiança de tantos anos. Posso
    ajudar em mais alguma coisa? Desejo muitas felicidades no novo lar!
  same:
    - >-
      Olá, dona Helena, que alegria saber da casa nova! Imagino a correria que deve estar sendo. Temos fibra disponível no
      endereço novo. Marquei a instalação para a manhã de quinta-feira. A mudança de endereço é gratuita. Um adulto precisa
      estar no local para receber o técnico. Ele estará de uniforme e crachá. A instalação dura mais ou menos duas horas.
      Leve o seu roteador atual para o novo endereço. Pode deixar os cabos antigos no imóvel. Nada muda no plano nem na
      mensalidade. Como outra central atende o bairro, o telefone fixo terá um número novo. No dia da instalação, a senhora
      recebe esse número por SMS. Na noite de quarta-feira desligamos a internet do endereço antigo. Vamos abater da próxima
      fatura os dias sem serviço. A fidelidade não é reiniciada. Caso o prédio exija autorização do síndico, solicite antes
      da visita. Se precisar remarcar, use o aplicativo com um dia de antecedência. A senha do wi-fi não muda. O débito
      automático continua valendo. Pode demorar até um dia para os canais de TV voltarem. Após a instalação, telefonamos para
      conferir se tudo funciona. Ufa, quanta coisa, né? Muito obrigada por estar sempre com a gente. Se surgir qualquer
      dúvida, estou à disposição. Boa mudança e tudo de bom!
    - >-
      O novo endereço tem fibra, e a instalação está agendada para quinta-feira de manhã, sem taxa de mudança. Ela leva cerca
      de duas horas. Um adulto deve estar em casa para receber o técnico, que usa crachá e uniforme. Se o prédio exigir, peça
      a autorização do síndico antes da visita. Para remarcar, avise pelo aplicativo um dia antes. Leve o roteador atual para
      a casa nova. Os cabos antigos podem ficar. Plano, mensalidade e senha do wi-fi continuam iguais, e o débito automático
      segue ativo. A fidelidade não recomeça. O número do fixo muda, pois outra central atende o bairro, e o novo chega por SMS
      no dia da instalação. A internet do endereço antigo será desligada quarta-feira à noite. Os dias sem serviço serão
      descontados da próxima fatura. Os canais de TV podem levar até um dia para voltar. Ligaremos depois da instalação para
      saber se tudo funciona.
  different:
    negation: ["A fidelidade não é reiniciada.", "A fidelidade é reiniciada."]
    omitted: ["Após a instalação, telefonamos para conferir se tudo funciona.", ""]
- name: tênis errado
  legacy: >-
    Oi, Juliana! Poxa, sinto muito que o tênis tenha chegado no tamanho errado. Imagino a sua frustração depois de tanta
    espera. Já separei um par no tamanho certo para você. Para devolver o outro, leve a caixa a uma agência dos Correios.
    O código de postagem está no seu e-mail. O envio é por nossa conta. O par novo sai daqui assim que você postar o antigo.
    Obrigada pela paciência e pelo carinho com a nossa loja! Se precisar de mais alguma coisa, estou por aqui.
  same:
    - >-
      Olá, Juliana! Peço mil desculpas pelo tênis ter ido no tamanho errado. Que chato isso! Um par do tamanho correto já
      está reservado para você. A devolução é feita levando a caixa até uma agência dos Correios. Você encontra o código de
      postagem no seu e-mail. Nós pagamos o envio. Logo que o antigo for postado, despachamos o novo par. Agradeço demais a
      compreensão. Pode contar comigo sempre!
    - >-
      Sinto muito pelo tamanho errado do tênis, Juliana. Separei um par no tamanho certo, que sai assim que você postar o
      antigo. Para devolver, leve a caixa a uma agência dos Correios. O código de postagem está no seu e-mail, e o envio é
      por nossa conta.
  different:
    swap: ["Nós pagamos o envio.", "Você paga o envio."]
    added: ["Agradeço demais a compreensão.", "Vou mandar também um cupom de desconto. Agradeço demais a compreensão."]
- name: cirurgia autorizada
  legacy: >-
    Prezado senhor Antônio, bom dia! Agradeço por aguardar enquanto eu verificava tudo com atenção. Entendo que a espera
    por uma resposta dessas gera muita ansiedade. A sua cirurgia no joelho foi autorizada. A autorização vale por 60 dias.
    O procedimento deve ser feito no Hospital Santa Clara. O plano cobre a internação em quarto compartilhado. O quarto
    individual é pago à parte. Os honorários do anestesista estão incluídos. A prótese também está coberta. O senhor tem
    direito a um acompanhante durante toda a internação. As refeições do acompanhante não são cobertas. Os exames
    pré-operatórios não precisam de nova autorização. No dia da cirurgia, leve um documento com foto e a carteirinha. A
    data deve ser combinada diretamente com o consultório do seu médico. Depois da alta, o plano cobre 20 sessões de
    fisioterapia. Os remédios para usar em casa ficam por sua conta. O aluguel de muletas pode ser reembolsado mediante nota
    fiscal. Não há coparticipação nesse procedimento. Se o médico mudar a técnica, será preciso enviar um novo pedido. A
    guia de autorização já está no aplicativo. Uma enfermeira da nossa equipe vai ligar na véspera para passar as
    orientações. O transporte até o hospital não faz parte da cobertura. Espero ter esclarecido tudo da melhor forma. Saiba
    que estamos torcendo muito pelo senhor. Caso reste alguma dúvida, não hesite em nos procurar. Desejo uma excelente
    recuperação e um ótimo dia!
  same:
    - >-
      Bom dia, senhor Antônio, e obrigado pela paciência! Sei como é difícil ficar esperando uma notícia assim. Autorizamos a
      sua cirurgia no joelho. O prazo de validade da autorização é de 60 dias. A cirurgia precisa acontecer no Hospital Santa
      Clara. A internação em quarto compartilhado tem cobertura do plano. Para ficar em quarto individual, é preciso pagar à
      parte. O plano inclui os honorários do anestesista. Cobrimos a prótese também. Um acompanhante pode ficar com o senhor
      na internação inteira. Não cobrimos a alimentação do acompanhante. Não é necessária outra autorização para os exames
      pré-operatórios. Leve a carteirinha e um documento com foto no dia da cirurgia. Combine a data direto com o consultório
      do seu médico. São cobertas 20 sessões de fisioterapia após a alta. Os medicamentos de uso em casa são pagos pelo senhor.
      Com a nota fiscal, podemos reembolsar o aluguel de muletas. Esse procedimento é isento de coparticipação. Um novo pedido
      terá de ser enviado caso o médico troque a técnica. O senhor já encontra a guia de autorização no aplicativo. Na véspera,
      uma de nossas enfermeiras telefona com as orientações. O plano não cobre o transporte até o hospital. Tomara que tenha
      ficado tudo claro! Vai dar tudo certo. Seguimos à disposição para o que for preciso. Melhoras e um forte abraço!
    - >-
      Sua cirurgia no joelho foi autorizada e deve ser feita no Hospital Santa Clara. A autorização vale por 60 dias, e a guia
      está no aplicativo. Combine a data com o consultório do seu médico. Se ele mudar a técnica, é preciso um novo pedido. O
      plano cobre internação em quarto compartilhado, anestesista e prótese, sem coparticipação. Cobre também 20 sessões de
      fisioterapia depois da alta. Quarto individual, remédios para casa e transporte até o hospital ficam por sua conta. O
      senhor tem direito a um acompanhante em toda a internação, mas as refeições dele não são cobertas. Os exames
      pré-operatórios dispensam nova autorização. O aluguel de muletas pode ser reembolsado com nota fiscal. No dia da cirurgia,
      leve documento com foto e carteirinha. Uma enfermeira nossa liga na véspera com as orientações.
  different:
    refusal: ["Cobrimos a prótese também.", "O pedido da prótese foi negado."]
    swap: ["O plano não cobre o transporte até o hospital.", "O plano não cobre o estacionamento do hospital."]
- name: pix por engano
  legacy: >-
    Olá, Rafael! Entendo a sua preocupação, e vamos ver isso juntos com toda a calma. O Pix de R$ 320,00 já foi concluído e
    não pode ser cancelado. Enviei um pedido de devolução ao banco de quem recebeu. A resposta chega em até 7 dias. A devolução
    depende da concordância do destinatário. Você pode acompanhar o pedido pelo aplicativo. Recomendo guardar o comprovante.
    Lamento muito pelo susto! Fico à disposição se precisar de qualquer outra coisa.
  same:
    - >-
      Oi, Rafael! Nossa, imagino o aperto que você está passando. Como o Pix de R$ 320,00 já foi concluído, não dá para cancelar.
      Já solicitei a devolução ao banco do destinatário. Eles respondem em no máximo 7 dias. O dinheiro só volta se quem recebeu
      concordar. Dá para acompanhar a solicitação no aplicativo. É bom guardar o comprovante. Estou torcendo para dar certo!
      Qualquer coisa, me chame.
    - >-
      O Pix de R$ 320,00 foi concluído e não pode ser cancelado. Pedi a devolução ao banco de quem recebeu, e a resposta vem em até
      7 dias. O destinatário precisa concordar com a devolução. Acompanhe o pedido pelo aplicativo e guarde o comprovante.
  different:
    negation: ["O dinheiro só volta se quem recebeu concordar.", "O dinheiro volta mesmo que quem recebeu não concorde."]
    added: ["Estou torcendo para dar certo!", "Se ele recusar, o nosso banco cobre o prejuízo."]
- name: reserva na pousada
  legacy: |-
    Oi, Marina! 😊 Que alegria receber a sua mensagem! Vai ser um prazer hospedar vocês. Seguem os detalhes:

    - Sua reserva do chalé com vista para o mar está **confirmada**.
    - O check-in começa às 14h.
    - O café da manhã está incluído na diária.
    - Não aceitamos animais.

    O cancelamento é gratuito até uma semana antes da chegada. Vamos deixar um berço no quarto, como você pediu. Mal podemos esperar para ver vocês! Boa viagem!
  same:
    - >-
      Olá, Marina, tudo bem? Ficamos muito felizes com a sua escolha! Confirmamos a reserva do seu chalé com vista para o mar.
      Vocês podem fazer o check-in a partir das 14h. A diária inclui café da manhã. Animais não são permitidos. Até uma semana
      antes da chegada, dá para cancelar sem custo. O berço que você pediu estará no quarto. Tenho certeza de que vocês vão
      adorar. Até breve!
    - >-
      Marina, a reserva do chalé com vista para o mar está confirmada, com café da manhã incluído e check-in a partir das 14h. O
      berço que você pediu estará no quarto. Não aceitamos animais. Você pode cancelar de graça até uma semana antes da chegada.
  different:
    omitted: ["O berço que você pediu estará no quarto.", ""]
    swap: ["com vista para o mar", "com vista para o jardim"]
- name: conta de luz alta
  legacy: >-
    Boa noite, seu Jorge! Obrigado por entrar em contato. Ninguém gosta de levar um susto com a conta, e eu compreendo totalmente
    a sua insatisfação. Verifiquei que houve um erro na leitura do medidor. A conta deste mês foi cancelada. Uma conta corrigida
    chega pelo correio na semana que vem. Não pague a conta antiga. A sua energia não será cortada nesse período. Um técnico vai
    vistoriar o medidor sem custo. Pedimos sinceras desculpas pelo transtorno. Tenha uma noite tranquila!
  same:
    - >-
      Olá, seu Jorge, boa noite! O senhor tem toda a razão de estar chateado. Constatei que o medidor foi lido de forma errada.
      Cancelamos a conta deste mês. Na próxima semana o senhor recebe a conta corrigida pelo correio. A conta antiga não deve ser
      paga. Não haverá corte de energia enquanto isso. O medidor passará por uma vistoria gratuita de um técnico. Desculpe mesmo
      pelo incômodo. Precisando, é só falar com a gente!
    - >-
      Houve um erro na leitura do medidor, e a conta deste mês foi cancelada. Não pague a conta antiga: a corrigida chega pelo
      correio na semana que vem. Sua energia não será cortada nesse período. Um técnico vai vistoriar o medidor de graça.
  different:
    negation: ["A conta antiga não deve ser paga.", "A conta antiga deve ser paga."]
    refusal: ["Cancelamos a conta deste mês.", "Mesmo assim, não podemos cancelar a conta deste mês."]
- name: celular na assistência
  legacy: >-
    Oi, Bia! Tudo certinho? Obrigado por esperar, sei que ficar sem celular é bem complicado hoje em dia. O reparo da tela foi
    concluído. O conserto saiu pela garantia, então você não paga nada. Suas fotos e contatos foram preservados. O aparelho pode
    ser retirado na loja do centro a partir de amanhã. É necessário apresentar a ordem de serviço. Espero que você fique super
    satisfeita com o resultado! Foi ótimo falar com você.
  same:
    - >-
      Olá, Bia! Tenho uma ótima notícia para você. Terminamos de consertar a tela. Como a garantia cobriu o reparo, não há nada a
      pagar. Você não perdeu suas fotos nem seus contatos. A partir de amanhã, é só buscar o celular na loja do centro. Você precisa
      mostrar a ordem de serviço. Valeu pela paciência! Se pintar alguma dúvida, manda mensagem.
    - >-
      Bia, a tela foi consertada pela garantia, sem custo para você. As fotos e os contatos foram preservados. Retire o aparelho na
      loja do centro a partir de amanhã, apresentando a ordem de serviço.
  different:
    added: ["Valeu pela paciência!", "Também trocamos a bateria. Valeu pela paciência!"]
    negation: ["Você não perdeu suas fotos nem seus contatos.", "Suas fotos e seus contatos foram apagados."]
