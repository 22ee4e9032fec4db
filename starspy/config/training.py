"""The settings that only training reads. A model keeps them, so that a later run can go on in the same way."""

from dataclasses import dataclass

from starspy.config.flags import COUNT, INT32_MAX, Section, flag


@dataclass(frozen=True, init=False, eq=False, repr=False)
class TrainingSettings:
    """The settings that say how examples are drawn, what is minimised, and by which steps."""

    init_rand_sd: float = flag(
        0.001,
        "The standard deviation of the random numbers that vectors start as.",
        Section.MODEL,
        above=0,
        most=1_000_000,
    )
    norm: float = flag(1.0, "The greatest length that an input token's vector may reach.", Section.MODEL, above=0)
    keep_sample: bool = flag(
        True, "Keep some training lines in the model, so that a later update forgets less.", Section.MODEL
    )
    calibrate: bool = flag(
        True,
        "Fit the probabilities of -prob on the validation text, or else on a few lines that are learnt from last.",
        Section.MODEL,
    )
    dropout_hidden: float = flag(
        0.0,
        "The chance of dropping each output of a filter, or of a network's layer, in a training step.",
        Section.NETWORKS,
        least=0,
        below=1,
    )
    row_lr: float = flag(
        0.005, "The learning rate of the words' and labels' vectors; -lr is the network's.", Section.NETWORKS, least=0
    )
    warmup: float = flag(
        0.06, "The share of a network's steps in which the learning rate rises.", Section.NETWORKS, least=0, most=1
    )
    label_smoothing: float = flag(
        0.1, "The share of each target token's weight that is spread over all.", Section.SEQUENCES, least=0, below=1
    )
    average: int = flag(
        5, "Average the weights of this many last checkpoints, a fortieth of the run apart.", Section.SEQUENCES, **COUNT
    )
    penalty: float = flag(
        0.0,
        "The weight of the N3 penalty, which keeps the numbers of entities and relations small.",
        Section.GRAPHS,
        least=0,
    )
    self_negative: bool = flag(
        False, "Make the entity that a question starts from one of its negatives.", Section.GRAPHS
    )

    ws: int = flag(5, "How many words on each side are a word's context.", Section.EXAMPLES, **COUNT)
    train_word: bool = flag(False, "Also learn to predict words from their contexts, as mode 5 does.", Section.EXAMPLES)
    word_weight: float = flag(0.5, "The weight of the examples that -trainWord adds.", Section.EXAMPLES, least=0)
    dropout_lhs: float = flag(
        0.0, "The chance of dropping each token of an input in training.", Section.EXAMPLES, least=0, below=1
    )
    dropout_rhs: float = flag(
        0.0,
        "The chance of dropping each token of a right or wrong answer in training.",
        Section.EXAMPLES,
        least=0,
        below=1,
    )
    subsample: float = flag(
        0.0,
        "When predicting words, skip some of those that make up more than this share of the text, such as 1e-4.",
        Section.EXAMPLES,
        least=0,
        most=1,
    )

    loss: str = flag(
        "hinge",
        "What training minimises. glove is for word vectors, in mode 5.",
        Section.LOSS,
        choices=("hinge", "softmax", "warp", "glove"),
    )
    x_max: float = flag(10.0, "The count from which a pair of words has GloVe's full weight.", Section.LOSS, above=0)
    margin: float = flag(
        0.05, "By how much the hinge loss wants the right answer to outscore a wrong one.", Section.LOSS, least=0
    )
    neg_search_limit: int = flag(
        50, "How many negatives (random wrong answers) are drawn for each batch.", Section.LOSS, least=1, most=1_000_000
    )
    max_neg_samples: int = flag(
        10,
        "The most negatives that the hinge loss uses for one example; 0 is all.",
        Section.LOSS,
        least=0,
        most=INT32_MAX,
    )
    batch_size: int = flag(
        5, "How many examples form a batch, which shares its negatives.", Section.LOSS, least=1, most=1_000_000
    )
    temperature: float = flag(1.0, "The softmax divides scores by this; 0.1 suits cosines.", Section.LOSS, least=0.001)
    step_rule: str = flag(
        "starspace",
        "How the softmax loss changes vectors. Projected steps leave out the part that changes no cosine, "
        "and suit a low temperature.",
        Section.LOSS,
        choices=("starspace", "projected"),
    )
    neg_power: float | None = flag(
        None,
        "Draw negatives by their frequency to this power (1 follows the data, 0 is uniform), "
        "and correct the softmax for that. Not for documents or mode 2.",
        Section.LOSS,
        least=0,
        most=1,
    )
    batch_negatives: bool = flag(False, "Use the answers of the batch's other examples as negatives too.", Section.LOSS)

    lr: float = flag(0.01, "The learning rate at the start.", Section.SCHEDULE, least=0)
    term_lr: float = flag(1e-9, "The learning rate at the end.", Section.SCHEDULE, least=0)
    epoch: int = flag(5, "How many times training goes through the text.", Section.SCHEDULE, least=0, most=INT32_MAX)
    adagrad: bool = flag(
        True, "Use AdaGrad, which takes smaller steps for vectors that have changed much.", Section.SCHEDULE
    )
    max_train_time: float = flag(
        8_640_000.0, "Stop after this many seconds, and save the model and a checkpoint.", Section.SCHEDULE, above=0
    )
    validation_patience: int = flag(
        10, "Stop when the validation loss has not improved for more epochs than this.", Section.SCHEDULE, least=0
    )
    update: bool | None = flag(
        None,
        "Protect what -initModel has learnt; false only starts from its vectors. "
        "It is true by default for the same task.",
        Section.SCHEDULE,
    )
    freeze: str | None = flag(
        None,
        "Keep these vectors of -initModel exactly as they are: its words, its labels, or all that it knows. "
        "With encoder, a network and its words stay as they are, and each text is embedded only once.",
        Section.SCHEDULE,
        choices=("words", "labels", "known", "encoder"),
    )
    seed: int = flag(0, "With one thread, the same seed gives the same model.", Section.SCHEDULE, least=0)
