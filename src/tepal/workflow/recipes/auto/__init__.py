"""The rules that size recipes to the data. They never see a data set's name or its test part."""
