"""An encoder turns a bag of rows into one vector, and passes that vector's gradient back to the rows.

`encoder` is the interface that training and `embedding` call. A new encoder adds a kind there, and its own file like
`bag`, `relation`, or `convolution` with `convolution_backward`. Its Python half is in starspy/model/encoders.py.
"""
